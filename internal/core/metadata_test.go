package core_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/code"
)

func metadataRequest(version int16, topics ...string) *kmsg.MetadataRequest {
	req := &kmsg.MetadataRequest{Version: version, Topics: []kmsg.MetadataRequestTopic{}}
	for _, name := range topics {
		req.Topics = append(req.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	return req
}

func (l *lab) describeT(broker int32) kmsg.MetadataResponseTopicPartition {
	l.t.Helper()
	topic := ask[*kmsg.MetadataResponse](l.dial(broker), metadataRequest(13, "t")).Topics[0]
	l.wantCode(topic.ErrorCode, code.None)
	return topic.Partitions[0]
}

func TestMetadataNamesADeadLeaderUntilItIsFenced(t *testing.T) {
	l := newLab(t)
	l.must(l.Kill(1))
	l.equal("leader", l.describeT(2).Leader, int32(1))
	l.fault(faults.FreezeMetadata{Brokers: []int32{3}})
	l.skip(fencing)
	l.equal("partition", l.describeT(2), kmsg.MetadataResponseTopicPartition{Leader: 2, LeaderEpoch: 1, Replicas: []int32{1, 2, 3}, ISR: []int32{2, 3}, OfflineReplicas: []int32{1}})
	l.equal("leader in stale metadata", l.describeT(3).Leader, int32(1))

	controllers := map[int32]bool{}
	for range 20 {
		resp := ask[*kmsg.MetadataResponse](l.dial(2), metadataRequest(13))
		l.equal("brokers", len(resp.Brokers), 2)
		controllers[resp.ControllerID] = true
	}
	l.equal("controller ids", controllers, map[int32]bool{2: true, 3: true})
}

func TestLeaderlessPartitionKeepsItsEpochInMetadata(t *testing.T) {
	l := offlineLab(t)
	got := l.describeT(2)
	l.wantCode(got.ErrorCode, code.LeaderNotAvailable)
	l.equal("leader and epoch", []int32{got.Leader, got.LeaderEpoch}, []int32{-1, 1})
}

func TestAutoCreationIsAsynchronousAndNeedsBothSwitches(t *testing.T) {
	for _, c := range []struct {
		version               int16
		enabled, asks, wanted bool
	}{{13, true, true, true}, {13, true, false, false}, {3, true, false, true}, {13, false, true, false}} {
		l := newLab(t, fmt.Sprint("auto.create.topics.enable=", c.enabled))
		req := metadataRequest(c.version, "new", "a b")
		req.AllowAutoTopicCreation = c.asks
		topics := ask[*kmsg.MetadataResponse](l.dial(1), req).Topics
		l.wantCode(topics[0].ErrorCode, code.UnknownTopicOrPartition)
		l.wantCode(topics[1].ErrorCode, code.InvalidTopicException)
		l.equal("created", l.Metadata().Topic("new") != nil, c.wanted)
	}
}

func TestWhichTopicsMetadataDescribes(t *testing.T) {
	l := newLab(t)
	l.topic("u")
	byID := metadataRequest(12, "t")
	byID.Topics = append(byID.Topics, kmsg.MetadataRequestTopic{TopicID: l.Metadata().Topic("u").ID})
	for req, want := range map[*kmsg.MetadataRequest][]string{
		metadataRequest(0): {"t", "u"}, metadataRequest(1): nil, {Version: 1}: {"t", "u"}, metadataRequest(12, "t", "t"): {"t"}, byID: {"u"},
	} {
		var names []string
		for _, topic := range ask[*kmsg.MetadataResponse](l.dial(1), req).Topics {
			names = append(names, *topic.Topic)
		}
		l.equal("topics", names, want)
	}
}

func TestApiVersionsChecksTheGreeting(t *testing.T) {
	l := newLab(t)
	clusterID := ask[*kmsg.MetadataResponse](l.dial(1), metadataRequest(13)).ClusterID
	for _, c := range []struct {
		version  int16
		software string
		node     int32
		cluster  *string
		want     int16
	}{
		{2, "", -1, nil, code.None},
		{3, "", -1, nil, code.InvalidRequest},
		{3, "a b", -1, nil, code.InvalidRequest},
		{5, "a", 1, clusterID, code.None},
		{5, "a", 1, nil, code.InvalidRequest},
		{5, "a", 2, clusterID, code.RebootstrapRequired},
		{5, "a", 1, new("another"), code.RebootstrapRequired},
	} {
		req := &kmsg.ApiVersionsRequest{Version: c.version, ClientSoftwareName: c.software, ClientSoftwareVersion: "1", NodeID: c.node, ClusterID: c.cluster}
		l.wantCode(ask[*kmsg.ApiVersionsResponse](l.dial(1), req).ErrorCode, c.want)
	}
}

func TestOnlyApiVersionsIsAnsweredAtAnUnknownVersion(t *testing.T) {
	l := newLab(t)
	c := l.dial(1)
	l.equal("response", ask[*kmsg.ApiVersionsResponse](c, &kmsg.ApiVersionsRequest{Version: 99}).ApiKeys, []kmsg.ApiVersionsResponseApiKey{{ApiKey: 18, MaxVersion: 5}})
	l.equal("Produce", ask[*kmsg.ApiVersionsResponse](c, &kmsg.ApiVersionsRequest{}).ApiKeys[0], kmsg.ApiVersionsResponseApiKey{MaxVersion: 13})
	c.send(&kmsg.ProduceRequest{Version: 2, Acks: 1})
	l.equal("closed", c.closed, true)
}

func TestApiVersionsThreeHidesFeaturesThatCanBeOff(t *testing.T) {
	l := newLab(t)
	for version, want := range map[int16]bool{3: false, 4: true} {
		resp := ask[*kmsg.ApiVersionsResponse](l.dial(1), &kmsg.ApiVersionsRequest{Version: version, ClientSoftwareName: "a", ClientSoftwareVersion: "1"})
		l.equal("listed", slices.ContainsFunc(resp.SupportedFeatures, func(f kmsg.ApiVersionsResponseSupportedFeature) bool { return f.MinVersion == 0 }), want)
	}
}
