package core_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/code"
)

func (l *lab) wantListed(includeFenced bool, want ...int32) {
	l.t.Helper()
	var ids []int32
	for _, b := range ask[*kmsg.DescribeClusterResponse](l.dial(1), &kmsg.DescribeClusterRequest{Version: 2, EndpointType: 1, IncludeFencedBrokers: includeFenced}).Brokers {
		ids = append(ids, b.NodeID)
	}
	l.equal("brokers", ids, want)
}

func TestDescribeClusterListsFencedBrokersOnRequest(t *testing.T) {
	l := newLab(t)
	l.crash(2)
	l.wantListed(false, 1, 3)
	l.wantListed(true, 1, 2, 3)
	l.wantErrors(&kmsg.DescribeClusterRequest{Version: 1, EndpointType: 2}, code.MismatchedEndpointType)
}

func TestUnregisteredBrokerStaysOutUntilItRestarts(t *testing.T) {
	l := newLab(t)
	l.moveLeader(3)
	l.wantErrors(&kmsg.UnregisterBrokerRequest{BrokerID: 3})
	l.wantErrors(&kmsg.UnregisterBrokerRequest{BrokerID: 3}, code.BrokerIDNotRegistered)
	l.commit("a")
	l.skip(time.Minute)
	l.settle()
	l.wantListed(true, 1, 2)
	l.wantLeader(1, 1, 2)
	l.must(l.Stop(3))
	l.must(l.Start(3))
	l.settle()
	l.wantLeader(1, 1, 2, 3)
	l.wantValues(3, "a")
}

func TestQuorumShowsABrokerWithStaleMetadata(t *testing.T) {
	l := newLab(t)
	l.skip(time.Hour)
	l.fault(faults.FreezeMetadata{Brokers: []int32{2}})
	l.topic("u")
	req := &kmsg.DescribeQuorumRequest{Version: 2, Topics: []kmsg.DescribeQuorumRequestTopic{{Topic: "__cluster_metadata", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{}}}}}
	quorum := ask[*kmsg.DescribeQuorumResponse](l.dial(1), req).Topics[0].Partitions[0]
	var lags []int64
	for _, o := range quorum.Observers {
		lags = append(lags, quorum.HighWatermark-o.LogEndOffset)
	}
	l.equal("lags", lags, []int64{0, 1, 0})
	l.equal("time, without what was skipped", quorum.Observers[0].LastFetchTimestamp, epoch.UnixMilli())
	req.Topics[0].Topic = "t"
	l.wantErrors(req, code.UnknownTopicOrPartition)
}

// quotaRequest takes an entity such as "user=a client-id", in which the client is the default. 0 removes the quota.
func quotaRequest(entity, key string, value float64) *kmsg.AlterClientQuotasRequest {
	e := kmsg.AlterClientQuotasRequestEntry{Ops: []kmsg.AlterClientQuotasRequestEntryOp{{Key: key, Value: value, Remove: value == 0}}}
	for _, part := range strings.Fields(entity) {
		kind, name, named := strings.Cut(part, "=")
		if e.Entity = append(e.Entity, kmsg.AlterClientQuotasRequestEntryEntity{Type: kind}); named {
			e.Entity[len(e.Entity)-1].Name = &name
		}
	}
	return &kmsg.AlterClientQuotasRequest{Version: 1, Entries: []kmsg.AlterClientQuotasRequestEntry{e}}
}

func TestQuotasAreStoredAndFiltered(t *testing.T) {
	const rate = "producer_byte_rate"
	type component = kmsg.DescribeClientQuotasRequestComponent
	l := newLab(t)
	values := func(strict bool, components ...component) string {
		var found []float64
		for _, e := range ask[*kmsg.DescribeClientQuotasResponse](l.dial(2), &kmsg.DescribeClientQuotasRequest{Strict: strict, Components: components}).Entries {
			found = append(found, e.Values[0].Value)
		}
		return fmt.Sprint(found)
	}
	for i, entity := range []string{"user", "user=a client-id", "user=a", "client-id=c"} {
		l.wantErrors(quotaRequest(entity, rate, float64(i+1)))
	}
	for _, req := range []kmsg.Request{
		quotaRequest("user=a", rate, 1.5), quotaRequest("user=a", rate, -1), quotaRequest("user=", rate, 1), quotaRequest("", rate, 1),
		quotaRequest("ip=192.0.2.1", rate, 1), quotaRequest("ip=nowhere", rate, 0), quotaRequest("ip user", rate, 0),
	} {
		l.wantErrors(req, code.InvalidRequest)
	}
	anyUser := component{EntityType: "user", MatchType: kmsg.QuotasMatchTypeAny}
	l.equal("all", values(false), "[1 2 3 4]")
	l.equal("with a user", values(false, anyUser), "[1 2 3]")
	l.equal("with only a user", values(true, anyUser), "[1 3]")
	l.equal("user a", values(false, component{EntityType: "user", Match: new("a")}), "[2 3]")
	l.equal("default client", values(false, component{EntityType: "client-id", MatchType: kmsg.QuotasMatchTypeDefault}), "[2]")
	l.wantErrors(&kmsg.DescribeClientQuotasRequest{Components: []component{anyUser, anyUser}}, code.InvalidRequest)
	l.wantErrors(quotaRequest("user=a", rate, 0))
	l.equal("after a removal", values(false), "[1 2 4]")
}
