package broker_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/broker"
)

func TestWritePastTheStoredBytesIsRefusedUntilThereIsRoom(t *testing.T) {
	c, err := broker.New(broker.ManualClock(), broker.Topic("orders", "replicas=1,2,3"), broker.MaxStoredBytes(2500), broker.Logf(t.Logf))
	equal(t, "error", err, nil)
	defer c.Close()
	conn, value := dialRaw(t, c.Addrs()[0]), strings.Repeat("v", 1000)
	equal(t, "errors", []int16{conn.produce(-1, value), conn.produce(-1, value), conn.produce(-1, value)}, []int16{0, 0, kerr.PolicyViolation.Code})
	wantError(t, <-send(t, newClient(t, c, kgo.ProducerBatchCompression(kgo.NoCompression())), value), "POLICY_VIOLATION")
	wantError(t, c.Run(limited(t), "seed orders value="+value), "ksim's limit of 2500 bytes")
	equal(t, "records", len(c.Values("orders", 0, 1)), 2)

	equal(t, "error", c.Run(limited(t), "recreate orders"), nil)
	equal(t, "error with room", dialRaw(t, c.Addrs()[c.Leader("orders", 0)-1]).produce(-1, value), 0)
}

func TestLongNamesCannotSpoilOtherClientsReplies(t *testing.T) {
	c := unattended(t)
	longest := strings.Repeat("x", 32767)
	wantError(t, c.Run(limited(t), "commit group="+longest+"x orders/0 offset=0"), "longer than 32767 bytes")
	_, err := broker.New(broker.Set("broker.rack=" + longest + "x"))
	wantError(t, err, "broker.rack", "longer than 32767 bytes")
	equal(t, "error", c.Run(limited(t), "topic __consumer_offsets replicas=1\nseed orders value="+longest+"x"), nil)

	joined := dialRaw(t, c.Addrs()[0]).roundTrip(&kmsg.JoinGroupRequest{
		Version: 6, Group: "g", InstanceID: &longest, SessionTimeoutMillis: 6000, ProtocolType: longest, Protocols: []kmsg.JoinGroupRequestProtocol{{Name: longest}},
	}).(*kmsg.JoinGroupResponse)
	equal(t, "error of the join", joined.ErrorCode, 0)
	described := dialRaw(t, c.Addrs()[0]).roundTrip(&kmsg.DescribeGroupsRequest{Version: 5, Groups: []string{"g"}}).(*kmsg.DescribeGroupsResponse)
	equal(t, "member", described.Groups[0].Members[0].MemberID, joined.MemberID)
}
