package core_test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
)

// BenchmarkJoinsThatEachAssign has members join a KIP-848 group, on a topic with a partition for each.
func BenchmarkJoinsThatEachAssign(b *testing.B) {
	for _, size := range []int32{250, 1000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				l := newLabWith(b, core.Options{
					Brokers: 1, Settings: settings("group.consumer.assignment.interval.ms=0"),
				})
				for name, partitions := range map[string]int32{metadata.OffsetsTopic: 1, "w": size} {
					l.must(l.CreateTopic(controller.TopicSpec{Name: name, Partitions: partitions, Factor: 1}))
				}
				c := l.dial(1)
				for i := range size {
					l.wantCode(ask[*kmsg.ConsumerGroupHeartbeatResponse](c, &heartbeat{
						Version: 1, Group: "g", MemberID: fmt.Sprintf("%08x", uint32(i)*2654435761),
						RebalanceTimeoutMillis: 1000, SubscribedTopicNames: []string{"w"},
						Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
					}).ErrorCode, code.None)
				}
			}
		})
	}
}
