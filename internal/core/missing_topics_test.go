package core_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
)

func dialCoordinator(t *testing.T, options core.Options) *client {
	options.Brokers = 3
	l := newLabWith(t, options)
	l.topic("t")
	return l.dialAsRealClient(ask[*kmsg.FindCoordinatorResponse](l.dialAsRealClient(1), lookUp(0)).NodeID)
}

func joinToRead(topics ...string) *kmsg.JoinGroupRequest {
	req := joinAlone()
	req.ProtocolType, req.RebalanceTimeoutMillis = "consumer", 60_000
	req.Protocols[0].Metadata = (&kmsg.ConsumerMemberMetadata{Topics: topics}).AppendTo(nil)
	return req
}

func (l *lab) live(d time.Duration) { l.Elapse(d, d) }

func TestAMemberWithNothingToReadJoinsWhenItsTopicIsCreated(t *testing.T) {
	c := dialCoordinator(t, core.Options{})
	join := c.send(joinToRead("new"))
	c.topic("other")
	c.wantWaiting(join)
	c.topic("new")
	c.wantCode(answerTo[*kmsg.JoinGroupResponse](c.lab, join).ErrorCode, code.None)
}

func TestAMemberWithNothingToReadWaitsNoLongerThanOnKafka(t *testing.T) {
	for timeout, wait := range map[int32]time.Duration{60_000: 3 * time.Second, 1000: time.Second} {
		c, req := dialCoordinator(t, core.Options{}), joinToRead("new")
		req.RebalanceTimeoutMillis = timeout
		join := c.send(req)
		c.live(wait - time.Millisecond)
		c.wantWaiting(join)
		c.live(time.Millisecond)
		c.wantCode(answerTo[*kmsg.JoinGroupResponse](c.lab, join).ErrorCode, code.None)
	}
}

func TestAMemberThatHangsUpWhileHeldDoesNotJoin(t *testing.T) {
	c := dialCoordinator(t, core.Options{})
	c.send(joinToRead("new"))
	c.conn.Close()
	c.topic("new")
	coordinator := ask[*kmsg.FindCoordinatorResponse](c.dial(1), lookUp(0)).NodeID
	c.equal("members", len(ask[*kmsg.JoinGroupResponse](c.dialAsRealClient(coordinator), joinToRead("new")).Members), 1)
}

func TestOtherMembersJoinAtOnce(t *testing.T) {
	ask[*kmsg.JoinGroupResponse](dialCoordinator(t, core.Options{}), joinToRead("new", "t"))
	ask[*kmsg.JoinGroupResponse](dialCoordinator(t, core.Options{FrozenClock: true}), joinToRead("new"))
	ask[*kmsg.JoinGroupResponse](dialCoordinator(t, core.Options{Settings: settings("group.initial.rebalance.delay.ms=0")}), joinToRead("new"))
}

func (c *client) wantTopic(name string, want int16) {
	c.t.Helper()
	req := &kmsg.MetadataRequest{Version: 6, AllowAutoTopicCreation: true, Topics: []kmsg.MetadataRequestTopic{{Topic: &name}}}
	c.wantCode(ask[*kmsg.MetadataResponse](c, req).Topics[0].ErrorCode, want)
}

func TestATopicsCreationOutlastsTheRebalanceThatMissedIt(t *testing.T) {
	const missing, found = code.UnknownTopicOrPartition, code.None
	for name, test := range map[string]struct {
		then func(*client, *kmsg.JoinGroupResponse)
		want int16
	}{
		"at once":           {func(*client, *kmsg.JoinGroupResponse) {}, missing},
		"much later":        {func(c *client, _ *kmsg.JoinGroupResponse) { c.live(5 * time.Second) }, found},
		"in the next round": {func(c *client, joined *kmsg.JoinGroupResponse) { c.send(rejoin(joined)) }, found},
	} {
		t.Run(name, func(t *testing.T) {
			c := dialCoordinator(t, core.Options{})
			joined := ask[*kmsg.JoinGroupResponse](c, joinAlone())
			c.wantTopic("new", missing)
			c.dialAsRealClient(1).wantTopic("new", found)
			c.wantTopic("retried", missing)
			c.wantTopic("retried", found)
			c.send(syncAfter(joined))
			test.then(c, joined)
			c.wantTopic("new", test.want)
			c.wantTopic("new", found)
			c.wantTopic("retried", found)
		})
	}
}

func rejoin(joined *kmsg.JoinGroupResponse) *kmsg.JoinGroupRequest {
	req := joinAlone()
	req.MemberID = joined.MemberID
	return req
}
