//go:build bench && linux

package main

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
)

// longWait outlasts a pass.
const longWait = 10 * time.Minute

func addedTopic(i int) string { return fmt.Sprint("added-", i) }

// addTopic returns a view of the cluster with a new topic in place of its own.
func addTopic(c *cluster) *cluster {
	other := *c
	other.topic = addedTopic(0)
	check(c.sim.CreateTopic(other.topic))
	return &other
}

// dialBrokers returns a connection to each of ksim's brokers, by id, and what closes them.
func dialBrokers(c *cluster) (map[int32]*conn, func()) {
	conns := map[int32]*conn{}
	for _, b := range c.sim.Brokers() {
		conns[b.ID] = dial(b.Address)
	}
	return conns, func() {
		for _, each := range conns {
			check(each.Close())
		}
	}
}

// addTopics writes to every partition too, or state that is made on first use would not count.
func addTopics(c *cluster, topics, partitions int) {
	conns, closeAll := dialBrokers(c)
	defer closeAll()
	record := oneRecord.build(batch.Options{})
	for i := range topics {
		topic := addedTopic(i)
		check(c.sim.CreateTopic(topic, fmt.Sprint("partitions=", partitions)))
		byLeader := map[int32][]kmsg.ProduceRequestTopicPartition{}
		for _, p := range describe(conns[1], topic).Topics[0].Partitions {
			byLeader[p.Leader] = append(byLeader[p.Leader],
				kmsg.ProduceRequestTopicPartition{Partition: p.Partition, Records: record})
		}
		written := 0
		for leader, writes := range byLeader {
			response := call[*kmsg.ProduceResponse](conns[leader],
				produceRequest(kmsg.ProduceRequestTopic{Topic: topic, Partitions: writes}))
			for _, p := range response.Topics[0].Partitions {
				checkCode(p.ErrorCode)
				written++
			}
		}
		expect("partitions written to", written, partitions)
	}
}

func addGroups(c *cluster, n int) func() {
	conns, closeAll := dialBrokers(c)
	for i := range n {
		group := fmt.Sprint("group-", i)
		joinAndCommit(conns[findCoordinator(conns[1], group).NodeID], group, c.topic)
	}
	return closeAll
}

func joinAndCommit(coordinator *conn, group, topic string) {
	wait := int32(longWait.Milliseconds())
	join := &kmsg.JoinGroupRequest{
		Version: 6, Group: group, SessionTimeoutMillis: wait, RebalanceTimeoutMillis: wait, ProtocolType: "consumer",
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range",
			Metadata: (&kmsg.ConsumerMemberMetadata{Topics: []string{topic}}).AppendTo(nil)}},
	}
	first := call[*kmsg.JoinGroupResponse](coordinator, join)
	expect("the answer to a first join", first.ErrorCode, kerr.MemberIDRequired.Code)
	join.MemberID = first.MemberID
	joined := call[*kmsg.JoinGroupResponse](coordinator, join)
	checkCode(joined.ErrorCode)

	assignment := kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{{Topic: topic,
		Partitions: []int32{0}}}}
	checkCode(call[*kmsg.SyncGroupResponse](coordinator, &kmsg.SyncGroupRequest{
		Version: 4, Group: group, Generation: joined.Generation, MemberID: joined.MemberID,
		GroupAssignment: []kmsg.SyncGroupRequestGroupAssignment{{MemberID: joined.MemberID,
			MemberAssignment: assignment.AppendTo(nil)}},
	}).ErrorCode)
	checkCode(call[*kmsg.OffsetCommitResponse](coordinator, &kmsg.OffsetCommitRequest{
		Version: 8, Group: group, Generation: joined.Generation, MemberID: joined.MemberID,
		Topics: []kmsg.OffsetCommitRequestTopic{{Topic: topic,
			Partitions: []kmsg.OffsetCommitRequestTopicPartition{{LeaderEpoch: -1}}}},
	}).Topics[0].Partitions[0].ErrorCode)
}

func addConnections(c *cluster, n int) func() {
	quiet := addTopic(c)
	_, address := quiet.leader()
	fetch := encode(fetchRequest(quiet.topic, 0, longWait))
	conns := make([]*conn, n)
	for i := range conns {
		conns[i] = dial(address)
		checkCode(describe(conns[i], quiet.topic).Topics[0].ErrorCode)
		conns[i].send(fetch)
	}
	for deadline := time.Now().Add(storyTimeout); len(c.sim.Parked()) < n; time.Sleep(50 * time.Microsecond) {
		expect("every fetch arrived in time", time.Now().Before(deadline), true)
	}
	return func() {
		for _, each := range conns {
			check(each.Close())
		}
	}
}

func addMegabytes(c *cluster, n int) func() {
	requireMemory(1.4 * float64(n) * megabyte)
	p := newProducer(addTopic(c), largeBatch)
	defer p.Close()
	p.write(n*megabyte/len(p.batch), pipelined)
	return func() {}
}

func addClusters(_ *cluster, n int) func() {
	clusters := make([]*cluster, n)
	for i := range clusters {
		clusters[i] = startKsim()
		p := newProducer(clusters[i], oneRecord)
		p.write(1, 1)
		check(p.Close())
	}
	return func() {
		for _, c := range clusters {
			c.close()
		}
	}
}
