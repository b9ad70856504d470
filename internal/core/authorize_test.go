package core_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/sasl"
)

// guardedLab has an authorizer without ACLs, and the super user root.
func guardedLab(t *testing.T, brokerSettings ...string) *lab {
	return newLab(t, append(brokerSettings, "authorizer.class.name=standard", "super.users=User:other; User:root", "offsets.topic.num.partitions=1")...)
}

func (l *lab) grant(rules ...string) {
	l.t.Helper()
	for _, rule := range rules {
		entries, err := acl.Parse(rule)
		l.must(err)
		l.Provision(nil, entries)
	}
}

// as connects a real client to broker 1.
func (l *lab) as(user string) *client { return l.asAt(1, user) }

func (l *lab) asAt(broker int32, user string) *client {
	c := l.dialAs(broker, core.Client{Host: "192.0.2.1"})
	c.conn.Authenticate(user)
	return c
}

func (c *client) write(topic, value string) int16 {
	c.t.Helper()
	return c.produced(c.send(produceRequest(topic, 1, c.batch(batch.Options{}, value)))).ErrorCode
}

func TestOnlyRealClientsThatAreNoSuperUsersAreBound(t *testing.T) {
	l := guardedLab(t)
	l.wantCode(l.as("alice").write("t", "alice"), code.TopicAuthorizationFailed)
	l.wantCode(l.as("alice").write("missing", "alice"), code.TopicAuthorizationFailed)
	l.wantCode(l.as("root").write("t", "root"), code.None)
	l.wantCode(l.dial(1).write("t", "simulated"), code.None)
	nameless := l.dialAs(1, core.Client{Host: "::1"})
	l.wantCode(nameless.write("t", "early"), code.TopicAuthorizationFailed)
	l.grant("allow ANONYMOUS write topic=t host=::1")
	l.wantCode(nameless.write("t", "anonymous"), code.None)
	l.wantValues(1, "root", "simulated", "anonymous")
	l.equal("the trace tells why", strings.Contains(l.story(), `denies Produce to "User:alice" at 192.0.2.1: no ACL allows WRITE on TOPIC "t"`), true)
}

func TestDeniedWriteWithoutAcksClosesTheConnection(t *testing.T) {
	l := guardedLab(t)
	alice := l.as("alice")
	alice.send(produceRequest("t", 0, l.batch(batch.Options{}, "a")))
	l.equal("closed", alice.closed, true)
	l.wantValues(1)
}

func TestResourceIsOpenByDefaultUntilItHasAnACL(t *testing.T) {
	l := guardedLab(t, "allow.everyone.if.no.acl.found=true")
	l.wantCode(l.as("alice").write("t", "a"), code.None)
	l.grant("allow bob read topic=t")
	l.wantCode(l.as("alice").write("t", "b"), code.TopicAuthorizationFailed)
}

func TestStepsCannotChangeTheAuthorizersSettings(t *testing.T) {
	err := guardedLab(t).SetBrokerSettings(config.Values{"super.users": "User:alice"})
	if err == nil || !strings.Contains(err.Error(), "super.users cannot change while brokers run") {
		t.Errorf("got %v", err)
	}
}

func TestRequestIsRefusedTopicByTopic(t *testing.T) {
	l := guardedLab(t)
	l.topic("secret")
	l.grant("allow alice create,delete topic=new-*", "allow alice describe topic=gone")
	create := &kmsg.CreateTopicsRequest{Version: 7}
	for _, name := range []string{"new-twice", "other", "new-1", "new-twice"} {
		create.Topics = append(create.Topics, kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: 1, ReplicationFactor: 1})
	}
	var got []any
	for _, topic := range ask[*kmsg.CreateTopicsResponse](l.as("alice"), create).Topics {
		got = append(got, topic.Topic, topic.ErrorCode, topic.ConfigErrorCode, len(topic.Configs))
	}
	l.equal("results", got, []any{
		"new-twice", code.InvalidRequest, code.None, 0,
		"other", code.TopicAuthorizationFailed, code.None, 0,
		"new-1", code.None, code.TopicAuthorizationFailed, 0,
	})
	got = nil
	for _, topic := range ask[*kmsg.DeleteTopicsResponse](l.as("alice"), &kmsg.DeleteTopicsRequest{Version: 5, TopicNames: []string{"secret", "new-1", "gone", "never"}}).Topics {
		got = append(got, topic.ErrorCode)
	}
	l.equal("results", got, []any{code.TopicAuthorizationFailed, code.None, code.UnknownTopicOrPartition, code.TopicAuthorizationFailed})
	l.equal("topics", l.as("root").listedTopics(), []string{"secret", "t"})
}

func TestRefusalToDeleteByIDNamesOnlyAVisibleTopic(t *testing.T) {
	l := guardedLab(t)
	l.grant("allow alice describe topic=t")
	for user, want := range map[string]*string{"alice": new("t"), "bob": nil} {
		req := &kmsg.DeleteTopicsRequest{Version: 6, Topics: []kmsg.DeleteTopicsRequestTopic{{TopicID: l.Metadata().Topic("t").ID}}}
		result := ask[*kmsg.DeleteTopicsResponse](l.as(user), req).Topics[0]
		l.equal(user, []any{result.ErrorCode, result.Topic}, []any{code.TopicAuthorizationFailed, want})
	}
}

func TestRefusedMarkerNamesItsProducer(t *testing.T) {
	l := guardedLab(t)
	req := &kmsg.WriteTxnMarkersRequest{Version: 1, Markers: []kmsg.WriteTxnMarkersRequestMarker{{ProducerID: 7}}}
	l.equal("producer", ask[*kmsg.WriteTxnMarkersResponse](l.as("alice"), req).Markers[0].ProducerID, int64(7))
}

func TestPagesOfTopicsSkipThoseThatAreHidden(t *testing.T) {
	l := guardedLab(t)
	l.topic("a")
	l.topic("hidden")
	l.grant("allow alice read topic=a", "allow alice read topic=t")
	var got []string
	for req := (&kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: 1}); ; {
		page := ask[*kmsg.DescribeTopicPartitionsResponse](l.as("alice"), req)
		for _, topic := range page.Topics {
			got = append(got, *topic.Topic)
		}
		if page.NextCursor == nil {
			break
		}
		req.Cursor, got = &kmsg.DescribeTopicPartitionsRequestCursor{Topic: page.NextCursor.Topic}, append(got, "next is "+page.NextCursor.Topic)
	}
	l.equal("pages", got, []string{"a", "next is t", "t"})
}

func (c *client) listedTopics() (names []string) {
	for _, topic := range ask[*kmsg.MetadataResponse](c, &kmsg.MetadataRequest{Version: 12}).Topics {
		names = append(names, *topic.Topic)
	}
	return names
}

func TestMetadataShowsAndCreatesOnlyWhatIsAllowed(t *testing.T) {
	l := guardedLab(t)
	l.topic("secret")
	l.grant("allow alice write topic=t", "allow alice describe topic=new")
	alice := l.as("alice")
	describe := func(topic kmsg.MetadataRequestTopic) kmsg.MetadataResponseTopic {
		req := &kmsg.MetadataRequest{Version: 12, AllowAutoTopicCreation: true, IncludeTopicAuthorizedOperations: true, Topics: []kmsg.MetadataRequestTopic{topic}}
		return ask[*kmsg.MetadataResponse](alice, req).Topics[0]
	}
	l.equal("operations", describe(kmsg.MetadataRequestTopic{Topic: new("t")}).AuthorizedOperations, int32(1<<kmsg.ACLOperationWrite|1<<kmsg.ACLOperationDescribe))
	byID := describe(kmsg.MetadataRequestTopic{Topic: new("t"), TopicID: l.Metadata().Topic("secret").ID})
	l.equal("by id", []any{byID.ErrorCode, byID.Topic == nil, len(byID.Partitions)}, []any{code.TopicAuthorizationFailed, true, 0})

	l.wantCode(describe(kmsg.MetadataRequestTopic{Topic: new("new")}).ErrorCode, code.TopicAuthorizationFailed)
	l.equal("topics", alice.listedTopics(), []string{"t"})
	l.grant("allow alice create cluster")
	describe(kmsg.MetadataRequestTopic{Topic: new("new")})
	l.equal("topics", alice.listedTopics(), []string{"new", "t"})
}

func TestFetchSessionFollowsTheACLs(t *testing.T) {
	l := guardedLab(t)
	l.produce(1, -1, "a")
	alice, req := l.as("alice"), fetchRequest("t", 0)
	req.SessionEpoch, req.MaxWaitMillis = 0, 500
	next := func(want int16, values ...string) {
		t.Helper()
		resp := ask[*kmsg.FetchResponse](alice, req)
		l.wantCode(resp.Topics[0].Partitions[0].ErrorCode, want)
		l.equal("values", fetchedValues(resp.Topics[0].Partitions[0]), values)
		req.SessionID, req.SessionEpoch, req.Topics = resp.SessionID, req.SessionEpoch+1, nil
	}
	next(code.TopicAuthorizationFailed)
	l.grant("allow alice read topic=t")
	next(code.None, "a")

	asReplica := fetchRequest("t", 0)
	asReplica.ReplicaID = 2
	l.wantCode(ask[*kmsg.FetchResponse](alice, asReplica).Topics[0].Partitions[0].ErrorCode, code.TopicAuthorizationFailed)
	l.grant("deny * read topic=*")
	next(code.TopicAuthorizationFailed)
}

func TestOffsetsAndGroupsAreListedOnlyToThoseWhoMaySeeThem(t *testing.T) {
	l := guardedLab(t)
	l.topic("secret")
	find := &kmsg.FindCoordinatorRequest{CoordinatorKey: "g"}
	l.dial(1).send(find)
	l.settle()
	coordinator := ask[*kmsg.FindCoordinatorResponse](l.dial(1), find).NodeID
	for _, group := range []string{"g", "hidden"} {
		partitions := []kmsg.OffsetCommitRequestTopicPartition{{Offset: 1}}
		l.dial(coordinator).send(&kmsg.OffsetCommitRequest{Version: 8, Group: group, Generation: -1, Topics: []kmsg.OffsetCommitRequestTopic{
			{Topic: "secret", Partitions: partitions}, {Topic: "t", Partitions: partitions},
		}})
	}
	l.grant("allow alice read group=g", "allow alice read topic=t")
	alice := l.asAt(coordinator, "alice")
	groups := ask[*kmsg.OffsetFetchResponse](alice, &kmsg.OffsetFetchRequest{Version: 8, Groups: []kmsg.OffsetFetchRequestGroup{{Group: "hidden"}, {Group: "g"}}}).Groups
	l.equal("hidden", []any{groups[0].ErrorCode, len(groups[0].Topics)}, []any{code.GroupAuthorizationFailed, 0})
	l.equal("g", []any{len(groups[1].Topics), groups[1].Topics[0].Topic}, []any{1, "t"})

	described := ask[*kmsg.DescribeGroupsResponse](alice, &kmsg.DescribeGroupsRequest{Version: 5, Groups: []string{"g", ""}, IncludeAuthorizedOperations: true}).Groups
	l.equal("operations", described[0].AuthorizedOperations, int32(1<<kmsg.ACLOperationRead|1<<kmsg.ACLOperationDescribe))
	l.wantCode(described[1].ErrorCode, code.GroupAuthorizationFailed)

	l.equal("groups", len(ask[*kmsg.ListGroupsResponse](alice, &kmsg.ListGroupsRequest{}).Groups), 1)
	l.grant("allow alice describe cluster")
	l.equal("groups", len(ask[*kmsg.ListGroupsResponse](alice, &kmsg.ListGroupsRequest{}).Groups), 2)
}

func TestIdempotenceNeedsSomeTopicToWriteTo(t *testing.T) {
	l := guardedLab(t)
	initProducer := func() int16 {
		return ask[*kmsg.InitProducerIDResponse](l.as("alice"), &kmsg.InitProducerIDRequest{}).ErrorCode
	}
	l.grant("allow alice write topic=orders", "deny alice write topic=ord*")
	l.wantCode(initProducer(), code.ClusterAuthorizationFailed)
	l.grant("allow alice write topic=or*")
	l.wantCode(initProducer(), code.None)
}

var (
	aliceWrites = kmsg.CreateACLsRequestCreation{
		ResourceType: kmsg.ACLResourceTypeTopic, ResourceName: "t", ResourcePatternType: kmsg.ACLResourcePatternTypePrefixed,
		Principal: "User:alice", Host: "*", Operation: kmsg.ACLOperationWrite, PermissionType: kmsg.ACLPermissionTypeAllow,
	}
	allOnT = kmsg.DeleteACLsRequestFilter{
		ResourceType: kmsg.ACLResourceTypeAny, ResourceName: new("t"), ResourcePatternType: kmsg.ACLResourcePatternTypeMatch,
		Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
	}
	describeAllACLs = &kmsg.DescribeACLsRequest{Version: 3, ResourceType: 1, ResourcePatternType: 1, Operation: 1, PermissionType: 1}
)

func TestBrokerWithStaleMetadataHonoursARevokedACL(t *testing.T) {
	l := guardedLab(t)
	nameless := aliceWrites
	nameless.ResourceName = ""
	created := ask[*kmsg.CreateACLsResponse](l.as("root"), &kmsg.CreateACLsRequest{Version: 3, Creations: []kmsg.CreateACLsRequestCreation{aliceWrites, nameless, aliceWrites}}).Results
	l.equal("codes", []int16{created[0].ErrorCode, created[1].ErrorCode, created[2].ErrorCode}, []int16{code.None, code.InvalidRequest, code.None})
	vague := aliceWrites
	vague.Operation = kmsg.ACLOperationAny
	created = ask[*kmsg.CreateACLsResponse](l.as("root"), &kmsg.CreateACLsRequest{Version: 3, Creations: []kmsg.CreateACLsRequestCreation{aliceWrites, vague}}).Results
	l.wantCode(created[0].ErrorCode, code.UnknownServerError)
	l.equal("ACLs", len(ask[*kmsg.DescribeACLsResponse](l.as("root"), describeAllACLs).Resources[0].ACLs), 1)

	l.fault(faults.FreezeMetadata{Brokers: []int32{1}})
	deleted := ask[*kmsg.DeleteACLsResponse](l.asAt(2, "root"), &kmsg.DeleteACLsRequest{Version: 3, Filters: []kmsg.DeleteACLsRequestFilter{allOnT}})
	l.equal("deleted", len(deleted.Results[0].MatchingACLs), 1)
	l.wantCode(l.as("alice").write("t", "a"), code.None)
	l.Heal()
	l.wantCode(l.as("alice").write("t", "b"), code.TopicAuthorizationFailed)
}

func TestForwardedRequestIsJudgedOverTheControllersLink(t *testing.T) {
	l := guardedLab(t)
	l.fault(faults.Cut{From: []int32{1}, To: []int32{faults.Controller}})
	request := func() *call { return l.as("alice").send(sampleRequest(l, kmsg.DeleteTopics, 5)) }
	early := request()
	l.skip(time.Minute)
	l.equal("without the controller", codesIn(early.response), []string{"REQUEST_TIMED_OUT"})
	late := request()
	l.wantWaiting(late)
	l.Heal()
	l.equal("with it", codesIn(late.response), []string{"TOPIC_AUTHORIZATION_FAILED"})
}

func TestACLRequestsNeedAnAuthorizer(t *testing.T) {
	c := newLab(t).as("alice")
	c.wantCode(ask[*kmsg.DescribeACLsResponse](c, describeAllACLs).ErrorCode, code.SecurityDisabled)
	c.wantCode(ask[*kmsg.CreateACLsResponse](c, &kmsg.CreateACLsRequest{Version: 3, Creations: []kmsg.CreateACLsRequestCreation{aliceWrites}}).Results[0].ErrorCode, code.SecurityDisabled)
	c.wantCode(ask[*kmsg.DeleteACLsResponse](c, &kmsg.DeleteACLsRequest{Version: 3, Filters: []kmsg.DeleteACLsRequestFilter{allOnT}}).Results[0].ErrorCode, code.SecurityDisabled)
}

func TestCredentialsReachEachBrokerWithItsMetadata(t *testing.T) {
	l := newLab(t)
	l.fault(faults.FreezeMetadata{Brokers: []int32{3}})
	upsert := func(name string, mechanism int8, iterations int32) kmsg.AlterUserSCRAMCredentialsRequestUpsertion {
		return kmsg.AlterUserSCRAMCredentialsRequestUpsertion{Name: name, Mechanism: mechanism, Iterations: iterations, Salt: []byte("s"), SaltedPassword: []byte("p")}
	}
	got := map[string]int16{}
	for _, result := range ask[*kmsg.AlterUserSCRAMCredentialsResponse](l.dial(1), &kmsg.AlterUserSCRAMCredentialsRequest{
		Deletions:  []kmsg.AlterUserSCRAMCredentialsRequestDeletion{{Name: "nobody", Mechanism: 1}},
		Upsertions: []kmsg.AlterUserSCRAMCredentialsRequestUpsertion{upsert("alice", 2, 8192), upsert("weak", 1, 4095), upsert("odd", 3, 4096), upsert("twice", 1, 4096), upsert("twice", 2, 4096)},
	}).Results {
		got[result.User] = result.ErrorCode
	}
	l.equal("results", got, map[string]int16{
		"alice": code.None, "nobody": code.ResourceNotFound, "weak": code.UnacceptableCredential, "odd": code.UnsupportedSASLMechanism, "twice": code.DuplicateResource,
	})
	l.equal("users", ask[*kmsg.DescribeUserSCRAMCredentialsResponse](l.dial(2), &kmsg.DescribeUserSCRAMCredentialsRequest{}).Results[0].CredentialInfos[0].Iterations, int32(8192))
	known := func(broker int32, user string) bool {
		return l.dial(broker).conn.Credential(metadata.Login{User: user, Hash: sasl.SHA512}) != nil
	}
	l.equal("known", []bool{known(2, "alice"), known(2, "twice"), known(3, "alice")}, []bool{true, false, false})
	l.Heal()
	l.equal("known", known(3, "alice"), true)
}
