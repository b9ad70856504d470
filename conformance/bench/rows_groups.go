//go:build bench && linux

package main

import (
	"fmt"
	"runtime/debug"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/broker"
)

const (
	formingGroup = "forming"
	// formingPause outlasts the pause between two assignments, and a streams group's initial delay.
	formingPause = 3 * time.Second
	mostRounds   = 20
)

var (
	heartbeats  = figure{"heartbeats", count}
	failoverCPU = figure{"a failover's CPU", seconds}
)

var groupRows = []*row{
	forming("consumer-group", "KIP-848 group", newConsumerMember),
	forming("share-group", "share group", newShareMember),
	forming("streams-group", "streams group", newStreamsMember),
}

// member sends a heartbeat, and returns how many partitions it then has. It gives up at once what it is told to.
type member func(coordinator *conn) (partitions int)

func forming(name, kind string, newMember func(id, topic string) member) *row {
	r := &row{
		name: name, title: "A " + kind + " forms on a topic with a partition for each member; costs per member",
		figures: []figure{cpuTime, allocations, allocated, heartbeats, failoverCPU},
		pass:    func(t *trial) values { return t.form(newMember) },
	}
	for _, n := range []int{250, 1000} {
		r.variants = append(r.variants, variant{name: fmt.Sprint(n), target: ksim, size: n, maxRounds: growthRounds})
	}
	r.goals = []goal{r.staysFlat(cpuTime, "CPU per member"), r.staysFlat(failoverCPU, "a failover's CPU per member")}
	return r
}

func (t *trial) form(newMember func(id, topic string) member) values {
	n, topic := t.shrunk(t.Size), addedTopic(0)
	c := startKsimWith(broker.Topic("__consumer_offsets"), broker.Topic(topic, broker.Partitions(n)),
		broker.Set("group.share.max.size=1000"))
	defer c.close()
	conns, closeAll := dialBrokers(c)
	defer closeAll()
	members := make([]member, n)
	for i := range members {
		members[i] = newMember(fmt.Sprint("member-", i), topic)
	}
	// round reports whether each member has its one partition.
	round := func(coordinator *conn) (formed bool) {
		formed = true
		for _, beat := range members {
			formed = beat(coordinator) == 1 && formed
		}
		return formed
	}
	rounds, first := 1, findCoordinator(conns[1], formingGroup)
	v := t.timed(n, func() {
		for ; !round(conns[first.NodeID]); rounds++ {
			expect("the group forms in time", rounds < mostRounds, true)
			check(c.sim.Advance(formingPause))
		}
	})
	// A failover is so short that one collection more or less would decide the comparison.
	usual := debug.SetGCPercent(-1)
	failover := t.timed(n, func() { check(c.sim.MoveCoordinator(formingGroup)) })
	debug.SetGCPercent(usual)
	second := findCoordinator(conns[1], formingGroup)
	expect("the coordinator has moved", second.NodeID != first.NodeID, true)
	expect("the members keep their partitions", round(conns[second.NodeID]), true)
	v[heartbeats.name], v[failoverCPU.name] = float64(rounds), failover[cpuTime.name]
	return v
}

func findCoordinator(c *conn, group string) *kmsg.FindCoordinatorResponse {
	found := call[*kmsg.FindCoordinatorResponse](c, &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorKey: group})
	checkCode(found.ErrorCode)
	return found
}

func newConsumerMember(id, topic string) member {
	request := &kmsg.ConsumerGroupHeartbeatRequest{
		Version: 1, Group: formingGroup, MemberID: id, RebalanceTimeoutMillis: int32(longWait.Milliseconds()),
		SubscribedTopicNames: []string{topic}, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
	}
	return func(coordinator *conn) (partitions int) {
		response := call[*kmsg.ConsumerGroupHeartbeatResponse](coordinator, request)
		checkCode(response.ErrorCode)
		request.MemberEpoch, request.SubscribedTopicNames = response.MemberEpoch, nil
		if response.Assignment != nil {
			request.Topics = request.Topics[:0]
			for _, t := range response.Assignment.Topics {
				request.Topics = append(request.Topics, kmsg.ConsumerGroupHeartbeatRequestTopic(t))
			}
		}
		for _, t := range request.Topics {
			partitions += len(t.Partitions)
		}
		return partitions
	}
}

func newShareMember(id, topic string) member {
	request := &kmsg.ShareGroupHeartbeatRequest{
		Version: 1, GroupID: formingGroup, MemberID: id, SubscribedTopicNames: []string{topic},
	}
	partitions := 0
	return func(coordinator *conn) int {
		response := call[*kmsg.ShareGroupHeartbeatResponse](coordinator, request)
		checkCode(response.ErrorCode)
		request.MemberEpoch, request.SubscribedTopicNames = response.MemberEpoch, nil
		if response.Assignment != nil {
			partitions = 0
			for _, t := range response.Assignment.TopicPartitions {
				partitions += len(t.Partitions)
			}
		}
		return partitions
	}
}

func newStreamsMember(id, topic string) member {
	none := []kmsg.TaskIDs{}
	request := &kmsg.StreamsGroupHeartbeatRequest{
		Group: formingGroup, MemberID: id, ProcessID: &id, RebalanceTimeoutMillis: int32(longWait.Milliseconds()),
		ActiveTasks: none, StandbyTasks: none, WarmupTasks: none,
		Topology: &kmsg.StreamsGroupHeartbeatRequestTopology{
			Subtopologies: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{
				{SubtopologyID: "0", SourceTopics: []string{topic}},
			},
		},
	}
	return func(coordinator *conn) (partitions int) {
		response := call[*kmsg.StreamsGroupHeartbeatResponse](coordinator, request)
		checkCode(response.ErrorCode)
		if request.MemberEpoch, request.Topology = response.MemberEpoch, nil; response.ActiveTasks != nil {
			request.ActiveTasks = response.ActiveTasks
		}
		for _, t := range request.ActiveTasks {
			partitions += len(t.Partitions)
		}
		return partitions
	}
}
