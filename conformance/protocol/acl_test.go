package protocol

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/conformance/internal/observe"
)

type rule = kmsg.CreateACLsRequestCreation

// allow is a rule for alice.
func allow(operation kmsg.ACLOperation, kind kmsg.ACLResourceType, name string) rule {
	return rule{
		ResourceType: kind, ResourceName: name, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
		Principal: "User:" + alice, Host: "*", Operation: operation, PermissionType: kmsg.ACLPermissionTypeAllow,
	}
}

func (t topic) allow(operation kmsg.ACLOperation) rule {
	return allow(operation, kmsg.ACLResourceTypeTopic, t.name)
}

func createACLs(rules ...rule) *kmsg.CreateACLsRequest {
	return &kmsg.CreateACLsRequest{Version: 3, Creations: rules}
}

func describeACLs(name string, pattern kmsg.ACLResourcePatternType) *kmsg.DescribeACLsRequest {
	return &kmsg.DescribeACLsRequest{
		Version: 3, ResourceType: kmsg.ACLResourceTypeAny, ResourceName: &name, ResourcePatternType: pattern,
		Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
	}
}

func deleteACLs(name string) *kmsg.DeleteACLsRequest {
	return &kmsg.DeleteACLsRequest{Version: 3, Filters: []kmsg.DeleteACLsRequestFilter{{
		ResourceType: kmsg.ACLResourceTypeAny, ResourceName: &name, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
		Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
	}}}
}

// asAlice adds the rules, and then talks as alice.
func (s *session) asAlice(rules []rule, talk func()) {
	if rules != nil {
		quietly(s, 1, createACLs(rules...))
		s.Sync()
	}
	s.Reconnect(s.loginAs(alice))
	talk()
	s.Reconnect(s.loginAs(admin))
}

func init() {
	add("acls/without-an-authorizer", func(s *session) {
		do(s, 1, createACLs(s.missingTopic().allow(kmsg.ACLOperationRead)))
		do(s, 1, describeACLs(s.Name("t"), kmsg.ACLResourcePatternTypeAny))
		do(s, 1, deleteACLs(s.Name("t")))
	})
	secured.add("acls/every-version", func(s *session) {
		for _, v := range s.versions(kmsg.CreateACLs) {
			t := topic{name: s.Name(fmt.Sprint("t", v))}
			do(s, 1, at(v, createACLs(t.allow(kmsg.ACLOperationRead), t.allow(kmsg.ACLOperationWrite), t.allow(kmsg.ACLOperationRead))))
			s.Sync()
			do(s, 2, at(v, describeACLs(t.name, kmsg.ACLResourcePatternTypeLiteral)))
			do(s, 3, at(v, deleteACLs(t.name)))
			do(s, 3, at(v, deleteACLs(t.name)))
		}
	})
	secured.add("acls/patterns", func(s *session) {
		t, prefixed := topic{name: s.Name("orders")}, allow(kmsg.ACLOperationAll, kmsg.ACLResourceTypeTopic, s.Name("ord"))
		prefixed.ResourcePatternType = kmsg.ACLResourcePatternTypePrefixed
		do(s, 1, createACLs(t.allow(kmsg.ACLOperationRead), prefixed))
		s.Sync()
		for _, pattern := range []kmsg.ACLResourcePatternType{kmsg.ACLResourcePatternTypeAny, kmsg.ACLResourcePatternTypeMatch, kmsg.ACLResourcePatternTypePrefixed} {
			do(s, 1, describeACLs(t.name, pattern))
		}
	})
	// Kafka 3.6 stores a rule with a wrong principal, and then fails on it.
	secured.addAlone("acls/wrong-rules", func(s *session) {
		for _, change := range []func(*rule){
			func(r *rule) { r.ResourceName = "" },
			func(r *rule) { r.Principal = "alice" },
			func(r *rule) { r.ResourceType = kmsg.ACLResourceTypeCluster },
			func(r *rule) { r.Operation = kmsg.ACLOperationAny },
			func(r *rule) { r.PermissionType = kmsg.ACLPermissionTypeAny },
			func(r *rule) { r.ResourcePatternType = kmsg.ACLResourcePatternTypeMatch },
			func(r *rule) { r.Operation = kmsg.ACLOperationUnknown },
		} {
			wrong := s.missingTopic().allow(kmsg.ACLOperationRead)
			change(&wrong)
			do(s, 1, createACLs(wrong))
		}
		quietly(s, 1, deleteACLs(s.missingTopic().name))
	})
}

func init() {
	secured.addAlone("acls/settings-of-the-authorizer-are-stored-and-ignored", func(s *session) {
		t := s.topic()
		const superUsers, open = "super.users", "allow.everyone.if.no.acl.found"
		do(s, 1, firstBroker.describe(superUsers, open))
		do(s, 1, firstBroker.set(superUsers, "User:"+alice))
		do(s, 1, allBrokers.set(open, "maybe"))
		do(s, 1, allBrokers.set(open, "true"))
		s.Sync()
		do(s, 1, firstBroker.describe(superUsers, open))
		do(s, 1, allBrokers.describe(superUsers, open))
		s.asAlice(nil, func() { do(s, 1, t.fetch(0)) })
		do(s, 1, firstBroker.unset(superUsers))
		do(s, 1, allBrokers.unset(open))
	})
	secured.add("denied/data", func(s *session) {
		t := s.topic()
		s.asAlice(nil, func() {
			do(s, 1, t.produce(0, records("a")))
			do(s, 1, s.missingTopic().produce(0, records("a")))
			do(s, 1, t.fetch(0))
			do(s, 1, at(13, t.fetch(0)))
			do(s, 1, t.listOffset(latest))
			do(s, 1, t.epochEnd(0, -1))
			do(s, 1, t.deleteRecords(0, 0))
			do(s, 1, t.describeProducers(0))
		})
	})
	secured.add("denied/metadata", func(s *session) {
		t := s.topic()
		s.asAlice(nil, func() {
			do(s, 1, creating(metadataOf(t.name, s.Name("missing"))))
			do(s, 1, &kmsg.MetadataRequest{Version: 12})
			do(s, 1, &kmsg.MetadataRequest{Version: 12, Topics: []kmsg.MetadataRequestTopic{{TopicID: t.id}}})
			do(s, 1, &kmsg.DescribeClusterRequest{IncludeClusterAuthorizedOperations: true})
			do(s, 1, describePartitions(10, t.name))
		})
	})
	secured.add("denied/topics-and-settings", func(s *session) {
		t := s.topic()
		s.asAlice(nil, func() {
			do(s, 1, createTopics(7, countedTopic(s.Name("u"), 1, 1)))
			do(s, 1, deleteTopics(6, t.name))
			do(s, 1, t.grow(2))
			for _, r := range []resource{t.settings(), firstBroker} {
				do(s, 1, r.describe())
				do(s, 1, r.set("compression.type", "lz4"))
				do(s, 1, r.replace("compression.type", "lz4"))
			}
		})
	})
	secured.add("denied/replicas", func(s *session) {
		t := s.topic()
		s.asAlice(nil, func() {
			do(s, 1, t.elect(preferred, 0))
			do(s, 1, t.reassign(0, onlyFirst))
			do(s, 1, t.reassignments())
			do(s, 1, t.logDirs(4))
			do(s, 1, t.moveToDir(2, "/no/such/dir"))
			do(s, 1, with(t.fetch(0), func(r *kmsg.FetchRequest) { r.ReplicaID = 2 }))
		})
	})
	secured.add("denied/cluster", func(s *session) {
		s.asAlice(nil, func() {
			do(s, 1, createACLs(s.missingTopic().allow(kmsg.ACLOperationAll)))
			do(s, 1, describeACLs(s.Name("t"), kmsg.ACLResourcePatternTypeAny))
			do(s, 1, deleteACLs(s.Name("t")))
			do(s, 1, setQuota("producer_byte_rate", 1, entity("user", new(s.Name("u")))))
			do(s, 1, quotasOf("user", kmsg.QuotasMatchTypeAny, nil))
			do(s, 1, setPassword(s.Name("u"), sha256Scram, 4096))
			do(s, 1, credentialsOf(s.Name("u")))
			do(s, 1, describeQuorum(1, "__cluster_metadata", 0))
			do(s, 1, updateFeature(1, "odd.version", 1, upgrade))
			do(s, 1, &kmsg.UnregisterBrokerRequest{BrokerID: 9})
			do(s, 1, &kmsg.ListConfigResourcesRequest{})
		})
	})
	secured.add("denied/groups", func(s *session) {
		t, g := s.topic(), s.group("g")
		m := member{group: g, id: "a"}
		quietly(s, g.coordinator, g.commit(t, 1))
		s.asAlice(nil, func() {
			do(s, 1, findCoordinator(3, observe.Group, g.name))
			do(s, 1, findCoordinator(4, observe.Group, g.name))
			do(s, g.coordinator, m.join())
			do(s, g.coordinator, m.sync())
			do(s, g.coordinator, m.heartbeat())
			do(s, g.coordinator, m.leave())
			do(s, g.coordinator, g.commit(t, 1))
			do(s, g.coordinator, g.offsets(t, 0))
			do(s, g.coordinator, g.deleteOffset(t))
			do(s, g.coordinator, g.describe())
			do(s, g.coordinator, g.delete())
			do(s, g.coordinator, &kmsg.ListGroupsRequest{Version: 4})
			do(s, g.coordinator, m.subscribe(t))
			do(s, g.coordinator, g.describeConsumers())
		})
	})
	secured.add("denied/transactions", func(s *session) {
		t, g, p := s.topic(), s.group("g"), s.transactional("x")
		s.asAlice(nil, func() {
			do(s, 1, findCoordinator(4, observe.Transaction, p.name))
			do(s, p.coordinator, initProducer(&p.name))
			do(s, p.coordinator, p.addPartitions(t, 0))
			do(s, p.coordinator, at(4, p.addPartitions(t, 0)))
			do(s, p.coordinator, p.addOffsets(g))
			do(s, g.coordinator, p.commitOffset(g, t, 1))
			do(s, 1, p.write(t, 0, "a"))
			do(s, p.coordinator, p.end(commit))
			do(s, p.coordinator, p.describe())
			do(s, p.coordinator, &kmsg.ListTransactionsRequest{})
			do(s, 1, p.abortMarker(1, t))
		})
	})
}

func init() {
	// Alone, as InitProducerID reads all ACLs, which 3.6 cannot do reliably while other cases change them.
	secured.addAlone("allowed/write-implies-describe", func(s *session) {
		t := s.topic()
		s.asAlice([]rule{t.allow(kmsg.ACLOperationWrite)}, func() {
			do(s, 1, s.idempotent().write(t, 0, "a"))
			do(s, 1, t.listOffset(latest))
			do(s, 1, t.fetch(0))
			do(s, 1, with(metadataOf(t.name), func(r *kmsg.MetadataRequest) { r.IncludeTopicAuthorizedOperations = true }))
			do(s, 1, deleteTopics(6, t.name))
		})
	})
	secured.add("allowed/deny-wins", func(s *session) {
		t := s.topic()
		deny := t.allow(kmsg.ACLOperationRead)
		deny.PermissionType, deny.Principal = kmsg.ACLPermissionTypeDeny, "User:*"
		s.asAlice([]rule{t.allow(kmsg.ACLOperationAll), deny}, func() {
			do(s, 1, t.produce(0, records("a")))
			do(s, 1, t.fetch(0))
		})
	})
	secured.add("allowed/only-from-a-host", func(s *session) {
		t := s.topic()
		here, elsewhere := t.allow(kmsg.ACLOperationRead), t.allow(kmsg.ACLOperationWrite)
		here.Host, elsewhere.Host = "127.0.0.1", "192.0.2.1"
		s.asAlice([]rule{here, elsewhere}, func() {
			do(s, 1, t.produce(0, records("a")))
			do(s, 1, t.fetch(0))
		})
	})
	secured.add("allowed/create-without-seeing-settings", func(s *session) {
		t := topic{name: s.Name("t")}
		s.asAlice([]rule{t.allow(kmsg.ACLOperationCreate)}, func() { do(s, 1, createTopics(7, countedTopic(t.name, 1, 1))) })
	})
	secured.add("allowed/group-but-not-its-topic", func(s *session) {
		t, g := s.topic(), s.group("g")
		quietly(s, g.coordinator, g.commit(t, 1))
		s.asAlice([]rule{allow(kmsg.ACLOperationRead, kmsg.ACLResourceTypeGroup, g.name)}, func() {
			do(s, g.coordinator, g.commit(t, 2))
			do(s, g.coordinator, g.offsets(t, 0))
			do(s, g.coordinator, g.allOffsets())
			do(s, g.coordinator, with(g.describe(), func(r *kmsg.DescribeGroupsRequest) { r.IncludeAuthorizedOperations = true }))
			do(s, g.coordinator, &kmsg.ListGroupsRequest{Version: 4})
			do(s, g.coordinator, member{group: g, id: "a"}.subscribe(t))
		})
	})
	secured.add("allowed/transaction-but-not-its-topic", func(s *session) {
		t, g, p := s.topic(), s.group("g"), s.transactional("x")
		s.open(p, t, 0, "a")
		s.asAlice([]rule{allow(kmsg.ACLOperationWrite, kmsg.ACLResourceTypeTransactionalId, p.name)}, func() {
			do(s, p.coordinator, p.addPartitions(t, 0))
			do(s, p.coordinator, p.addOffsets(g))
			do(s, p.coordinator, p.describe())
		})
	})
}
