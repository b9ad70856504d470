package core_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

func newTopic(name string, partitions int32, factor int16, topicSettings ...string) kmsg.CreateTopicsRequestTopic {
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: partitions, ReplicationFactor: factor}
	for key, value := range settings(topicSettings...) {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
	}
	return topic
}

func (l *lab) create(topics ...kmsg.CreateTopicsRequestTopic) []kmsg.CreateTopicsResponseTopic {
	l.t.Helper()
	return ask[*kmsg.CreateTopicsResponse](l.dial(2), &kmsg.CreateTopicsRequest{Version: 7, Topics: topics}).Topics
}

func TestCreateTopicsChecksNameThenSettingsThenFactorThenPartitions(t *testing.T) {
	l := newLab(t)
	l.topic("a.b")
	for _, c := range []struct {
		topic kmsg.CreateTopicsRequestTopic
		want  int16
	}{
		{newTopic("t", 0, 0, "nonsense=1"), code.TopicAlreadyExists},
		{newTopic("a_b", 1, 1), code.InvalidTopicException},
		{newTopic("a b", 1, 1), code.InvalidTopicException},
		{newTopic("__cluster_metadata", 1, 1), code.InvalidRequest},
		{newTopic("n", 0, 0, "nonsense=1"), code.InvalidConfig},
		{newTopic("n", 1, 1, "min.compaction.lag.ms=10", "max.compaction.lag.ms=5"), code.InvalidConfig},
		{newTopic("n", 1, 1, "remote.storage.enable=true"), code.InvalidConfig},
		{newTopic("n", 0, 0), code.InvalidReplicationFactor},
		{newTopic("n", 0, 1), code.InvalidPartitions},
		{newTopic("n", 1, 4), code.InvalidReplicationFactor},
		{newTopic("n", 10_001, 1), code.PolicyViolation},
	} {
		got := l.create(c.topic)[0]
		l.wantCode(got.ErrorCode, c.want)
		l.equal("counts", []int{int(got.NumPartitions), int(got.ReplicationFactor)}, []int{-1, -1})
	}
}

func TestTopicNamedTwiceIsRefusedOnceWhileOthersAreCreated(t *testing.T) {
	l := newLab(t)
	got := l.create(newTopic("twice", 1, 1), newTopic("twice", 1, 1), newTopic("once", 1, 1, "min.insync.replicas=5"))
	l.equal("results", len(got), 2)
	l.wantCode(got[0].ErrorCode, code.InvalidRequest)
	l.wantCode(got[1].ErrorCode, code.None)
}

func TestValidateOnlyCreatesNothing(t *testing.T) {
	l := newLab(t)
	got := ask[*kmsg.CreateTopicsResponse](l.dial(1), &kmsg.CreateTopicsRequest{Version: 7, ValidateOnly: true, Topics: []kmsg.CreateTopicsRequestTopic{newTopic("n", -1, -1)}}).Topics[0]
	l.equal("counts", []int{int(got.NumPartitions), int(got.ReplicationFactor), len(got.Configs)}, []int{1, 3, 37})
	l.equal("created", l.Metadata().Topic("n") != nil, false)
}

func TestTopicCreationCountsFencedBrokers(t *testing.T) {
	l := newLab(t)
	l.crash(1)
	l.wantCode(l.create(newTopic("n", 1, 3))[0].ErrorCode, code.None)
	l.equal("partition", *l.Metadata().Topic("n").Partitions[0], metadata.Partition{Replicas: []int32{3, 2, 1}, ISR: []int32{3, 2}, Leader: 3, LastLeader: -1})
}

func (l *lab) deleteTopics(topics ...kmsg.DeleteTopicsRequestTopic) (codes []int16) {
	for _, result := range ask[*kmsg.DeleteTopicsResponse](l.dial(2), &kmsg.DeleteTopicsRequest{Version: 6, Topics: topics}).Topics {
		codes = append(codes, result.ErrorCode)
	}
	return codes
}

func TestDeleteTopicsRefusesAmbiguity(t *testing.T) {
	l := newLab(t)
	byName, byID := kmsg.DeleteTopicsRequestTopic{Topic: new("t")}, kmsg.DeleteTopicsRequestTopic{TopicID: l.Metadata().Topic("t").ID}
	for _, topics := range [][]kmsg.DeleteTopicsRequestTopic{{{}}, {byName, byName}, {byID, byID}, {byName, byID}, {{Topic: byName.Topic, TopicID: byID.TopicID}}} {
		l.equal("codes", l.deleteTopics(topics...), []int16{code.InvalidRequest})
	}
	l.equal("codes", l.deleteTopics(byID), []int16{code.None})
	l.equal("codes", l.deleteTopics(byName, byID), []int16{code.UnknownTopicOrPartition, code.UnknownTopicID})
}

func TestDeletedTopicFailsWaitersAndComesBackEmpty(t *testing.T) {
	l := newLab(t)
	l.commit("a")
	l.must(l.Kill(3))
	write, poll := l.produce(1, -1, "b"), l.dial(1).send(longPoll(1, "t"))
	l.deleteTopics(kmsg.DeleteTopicsRequestTopic{Topic: new("t")})
	l.wantProduced(write, code.UnknownTopicOrPartition)
	l.wantCode(l.fetchAnswer(poll).ErrorCode, code.UnknownTopicOrPartition)
	l.topic("t")
	l.must(l.Start(3))
	l.settle()
	l.commit("c")
	l.wantValues(3, "c")
}

func (l *lab) describeSettings(kind kmsg.ConfigResourceType, name string, keys ...string) kmsg.DescribeConfigsResponseResource {
	return ask[*kmsg.DescribeConfigsResponse](l.dial(1), &kmsg.DescribeConfigsRequest{Version: 4, IncludeSynonyms: true, Resources: []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kind, ResourceName: name, ConfigNames: keys},
	}}).Resources[0]
}

func synonymsOf(resource kmsg.DescribeConfigsResponseResource) (synonyms []string) {
	for _, s := range resource.Configs[0].ConfigSynonyms {
		synonyms = append(synonyms, fmt.Sprintf("%d %s=%s", s.Source, s.Name, *s.Value))
	}
	return synonyms
}

func TestOnlyDescribeConfigsNormalisesValues(t *testing.T) {
	l := newLab(t, "message.max.bytes=5000")
	created := l.create(newTopic("n", 1, 1, "max.message.bytes= 0100 "))[0].Configs
	i := slices.IndexFunc(created, func(c kmsg.CreateTopicsResponseTopicConfig) bool { return c.Name == "max.message.bytes" })
	l.equal("as created", *created[i].Value, " 0100 ")
	got := l.describeSettings(kmsg.ConfigResourceTypeTopic, "n", "max.message.bytes", "nonsense")
	l.equal("as described", []any{len(got.Configs), *got.Configs[0].Value, got.ErrorMessage}, []any{1, "100", new("")})
	l.equal("synonyms", synonymsOf(got), []string{"1 max.message.bytes=100", "4 message.max.bytes=5000", "5 message.max.bytes=1048588"})
}

func TestBrokerDescribesOnlyItselfAndTheCluster(t *testing.T) {
	l := newLab(t)
	l.equal("cluster", synonymsOf(l.describeSettings(kmsg.ConfigResourceTypeBroker, "")), []string{"3 min.insync.replicas=1"})
	l.equal("itself", synonymsOf(l.describeSettings(kmsg.ConfigResourceTypeBroker, "01", "min.insync.replicas")), []string{"3 min.insync.replicas=1", "5 min.insync.replicas=1"})
	l.wantCode(l.describeSettings(kmsg.ConfigResourceTypeBroker, "2").ErrorCode, code.InvalidRequest)
	l.wantCode(l.describeSettings(kmsg.ConfigResourceTypeTopic, "absent").ErrorCode, code.UnknownTopicOrPartition)
	l.wantCode(l.describeSettings(kmsg.ConfigResourceTypeTopic, "a b").ErrorCode, code.InvalidTopicException)
}
