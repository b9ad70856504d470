package core_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
)

const (
	readTopic        = "read topic=t"
	describeTopic    = "describe topic=t"
	readGroup        = "read group=g"
	describeGroup    = "describe group=g"
	writeTransaction = "write transactional-id=x"
	describeCluster  = "describe cluster"
	alterCluster     = "alter cluster"
)

// leastPermissions lists what each API asks for, in the order in which Kafka checks.
var leastPermissions = map[kmsg.Key][]string{
	kmsg.ApiVersions: {}, kmsg.SASLHandshake: {}, kmsg.SASLAuthenticate: {},
	kmsg.ListGroups: {}, kmsg.ListTransactions: {}, kmsg.DescribeCluster: {},
	kmsg.CreateDelegationToken: {}, kmsg.RenewDelegationToken: {}, kmsg.ExpireDelegationToken: {},
	kmsg.DescribeDelegationToken: {}, kmsg.GetTelemetrySubscriptions: {}, kmsg.PushTelemetry: {},

	kmsg.Metadata:                     {describeTopic},
	kmsg.Produce:                      {"write topic=t"},
	kmsg.Fetch:                        {readTopic},
	kmsg.ListOffsets:                  {describeTopic},
	kmsg.OffsetForLeaderEpoch:         {describeTopic},
	kmsg.DeleteRecords:                {"delete topic=t"},
	kmsg.DescribeProducers:            {readTopic},
	kmsg.FindCoordinator:              {describeGroup},
	kmsg.JoinGroup:                    {readGroup},
	kmsg.SyncGroup:                    {readGroup},
	kmsg.Heartbeat:                    {readGroup},
	kmsg.LeaveGroup:                   {readGroup},
	kmsg.ConsumerGroupHeartbeat:       {readGroup, describeTopic},
	kmsg.OffsetCommit:                 {readGroup, readTopic},
	kmsg.OffsetFetch:                  {describeGroup, describeTopic},
	kmsg.OffsetDelete:                 {"delete group=g", readTopic},
	kmsg.DeleteGroups:                 {"delete group=g"},
	kmsg.DescribeGroups:               {describeGroup},
	kmsg.ConsumerGroupDescribe:        {describeGroup},
	kmsg.ShareGroupHeartbeat:          {readGroup, describeTopic},
	kmsg.ShareGroupDescribe:           {describeGroup},
	kmsg.ShareFetch:                   {readGroup, readTopic},
	kmsg.ShareAcknowledge:             {readGroup, readTopic},
	kmsg.DescribeShareGroupOffsets:    {describeGroup, describeTopic},
	kmsg.AlterShareGroupOffsets:       {readGroup, readTopic},
	kmsg.DeleteShareGroupOffsets:      {"delete group=g", readTopic},
	kmsg.InitializeShareGroupState:    {"cluster-action cluster"},
	kmsg.ReadShareGroupState:          {"cluster-action cluster"},
	kmsg.WriteShareGroupState:         {"cluster-action cluster"},
	kmsg.DeleteShareGroupState:        {"cluster-action cluster"},
	kmsg.ReadShareGroupStateSummary:   {"cluster-action cluster"},
	kmsg.InitProducerID:               {writeTransaction},
	kmsg.AddPartitionsToTxn:           {writeTransaction, "write topic=t"},
	kmsg.AddOffsetsToTxn:              {writeTransaction, readGroup},
	kmsg.TxnOffsetCommit:              {writeTransaction, readGroup, readTopic},
	kmsg.EndTxn:                       {writeTransaction},
	kmsg.WriteTxnMarkers:              {"cluster-action cluster"},
	kmsg.DescribeTransactions:         {"describe transactional-id=x"},
	kmsg.CreateTopics:                 {"create topic=t"},
	kmsg.DeleteTopics:                 {"delete topic=t"},
	kmsg.CreatePartitions:             {"alter topic=t"},
	kmsg.DescribeTopicPartitions:      {describeTopic},
	kmsg.DescribeConfigs:              {"describe-configs topic=t"},
	kmsg.AlterConfigs:                 {"alter-configs topic=t"},
	kmsg.IncrementalAlterConfigs:      {"alter-configs topic=t"},
	kmsg.ListConfigResources:          {"describe-configs cluster"},
	kmsg.DescribeQuorum:               {describeCluster},
	kmsg.DescribeLogDirs:              {describeCluster},
	kmsg.AlterReplicaLogDirs:          {alterCluster},
	kmsg.ElectLeaders:                 {alterCluster},
	kmsg.AlterPartitionAssignments:    {alterCluster},
	kmsg.ListPartitionReassignments:   {describeCluster},
	kmsg.UnregisterBroker:             {alterCluster},
	kmsg.AddRaftVoter:                 {alterCluster},
	kmsg.RemoveRaftVoter:              {alterCluster},
	kmsg.UnregisterController:         {alterCluster},
	kmsg.UpdateFeatures:               {alterCluster},
	kmsg.DescribeClientQuotas:         {"describe-configs cluster"},
	kmsg.AlterClientQuotas:            {"alter-configs cluster"},
	kmsg.DescribeACLs:                 {describeCluster},
	kmsg.CreateACLs:                   {alterCluster},
	kmsg.DeleteACLs:                   {alterCluster},
	kmsg.DescribeUserSCRAMCredentials: {describeCluster},
	kmsg.AlterUserSCRAMCredentials:    {alterCluster},

	// The sample has no topology, whose topics need Describe.
	kmsg.StreamsGroupHeartbeat:                 {readGroup},
	kmsg.StreamsGroupDescribe:                  {describeGroup},
	kmsg.StreamsGroupTopologyDescriptionUpdate: {readGroup},
}

// sampleRequest asks about t/0, the group g and the transactional id x, wherever the API has room for them.
func sampleRequest(l *lab, key kmsg.Key, version int16) kmsg.Request {
	samples := map[string]any{
		"Topic": "t", "TopicNames": "t", "SubscribedTopicNames": "t", "ResourceName": "t", "ResourceType": 2, "TopicID": l.Metadata().Topic("t").ID,
		"Group": "g", "Groups": "g", "CoordinatorKey": "g", "CoordinatorKeys": "g", "TransactionalID": "x", "TransactionalIDs": "x",
		"GroupID": "g", "GroupIDs": "g",
		"ReplicaID": -1, "Acks": 1, "Operation": kmsg.ACLOperationRead, "PermissionType": kmsg.ACLPermissionTypeAllow,
	}
	if key == kmsg.Metadata || key == kmsg.DeleteTopics {
		delete(samples, "TopicID") // they take a name or an id
	}
	if key == kmsg.ShareFetch {
		samples["MemberID"] = "m"
	}
	var fill func(name string, v reflect.Value)
	fill = func(name string, v reflect.Value) {
		switch sample := samples[name]; {
		case v.Kind() == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8 && !needsSession(name):
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			fill(name, v.Index(0))
		case v.Kind() == reflect.Struct && name != "UnknownTags":
			v.Addr().Interface().(interface{ Default() }).Default()
			for f, field := range v.Fields() {
				fill(f.Name, field)
			}
		case sample != nil && v.Kind() == reflect.Pointer:
			v.Set(reflect.New(v.Type().Elem()))
			fill(name, v.Elem())
		case sample != nil:
			v.Set(reflect.ValueOf(sample).Convert(v.Type()))
		}
	}
	request := key.Request()
	fill("", reflect.ValueOf(request).Elem())
	request.SetVersion(version)
	return request
}

// denials returns the distinct authorization errors anywhere in a response.
func denials(v reflect.Value) (names []string) {
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			names = append(names, denials(v.Index(i))...)
		}
	case reflect.Struct:
		for f, field := range v.Fields() {
			if f.Name != "ErrorCode" {
				names = append(names, denials(field)...)
			} else if name := code.Name(int16(field.Int())); strings.HasSuffix(name, "AUTHORIZATION_FAILED") {
				names = append(names, name)
			}
		}
	}
	return slices.Compact(names)
}

func TestEveryAPIAsksForKafkasPermissions(t *testing.T) {
	for _, api := range ask[*kmsg.ApiVersionsResponse](newLab(t).dial(1), &kmsg.ApiVersionsRequest{}).ApiKeys {
		key := kmsg.Key(api.ApiKey)
		needed, listed := leastPermissions[key]
		if !listed {
			t.Errorf("%s is served, and needs an entry in leastPermissions, of what Kafka asks for", key.Name())
			continue
		}
		for version := api.MinVersion; version <= api.MaxVersion; version++ {
			if key == kmsg.Produce && version < 3 || key == kmsg.DescribeLogDirs && version < 3 {
				continue // not served, and without room for the error
			}
			if key == kmsg.AddPartitionsToTxn && version >= 4 {
				needed = []string{"cluster-action cluster"}
			}
			t.Run(fmt.Sprint(key.Name(), version), func(t *testing.T) { grantOneByOne(guardedLab(t), key, version, needed) })
		}
	}
}

func grantOneByOne(l *lab, key kmsg.Key, version int16, needed []string) {
	if key == kmsg.DeleteShareGroupOffsets { // an error of the group would hide those of its topics
		l.topic("__consumer_offsets")
		l.dialAs(1, core.Client{Simulated: true}).send(&kmsg.AlterShareGroupOffsetsRequest{
			GroupID: "g", Topics: []kmsg.AlterShareGroupOffsetsRequestTopic{{Topic: "t"}},
		})
	}
	denied := func() []string {
		return denials(reflect.ValueOf(l.as("alice").send(sampleRequest(l, key, version)).response))
	}
	for _, permission := range needed {
		resource, _, _ := strings.Cut(strings.Fields(permission)[1], "=")
		l.equal("without "+permission, denied(), []string{strings.ToUpper(strings.ReplaceAll(resource, "-", "_")) + "_AUTHORIZATION_FAILED"})
		l.grant("allow alice " + permission)
	}
	l.equal("with all permissions", denied(), []string{})
}
