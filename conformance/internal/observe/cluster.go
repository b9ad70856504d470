package observe

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Cluster is a running cluster. Any number of sessions can share it.
type Cluster struct {
	// Addrs holds the addresses of brokers 1, 2 and so on.
	Addrs []string
	// Wait is how long a session waits for an answer or a condition. It begins as Patience.
	Wait time.Duration

	// Sessions that Sync at the same time share one barrier.
	syncing          sync.Mutex
	begun, completed atomic.Int64
}

// NewCluster describes the cluster whose brokers 1, 2 and so on have these addresses.
func NewCluster(addrs []string) *Cluster { return &Cluster{Addrs: addrs, Wait: Patience} }

// Run calls a function that uses sessions, and returns the reason if one of them stopped.
func Run(talk func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case Stopped:
			err = cause
		default:
			panic(cause)
		}
	}()
	talk()
	return nil
}

// Assignment is a replica assignment for CreateTopics, with a list of replicas for each partition.
func Assignment(replicas ...[]int32) []kmsg.CreateTopicsRequestTopicReplicaAssignment {
	assignment := make([]kmsg.CreateTopicsRequestTopicReplicaAssignment, len(replicas))
	for i := range replicas {
		assignment[i] = kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(i), Replicas: replicas[i]}
	}
	return assignment
}

// Prepare takes the chance out of a new cluster of three brokers. It creates the internal topics with
// partition p led by broker 1 + p%3, so that a name has the same coordinator on any cluster, and waits
// until every coordinator has loaded and every broker has producer ids.
func (s *Session) Prepare() {
	const partitions = 50
	var replicas [][]int32
	for p := range int32(partitions) {
		replicas = append(replicas, []int32{1 + p%3, 1 + (p+1)%3, 1 + (p+2)%3})
	}
	create := &kmsg.CreateTopicsRequest{Version: 5, TimeoutMillis: 60_000}
	for _, name := range []string{"__consumer_offsets", "__transaction_state"} {
		create.Topics = append(create.Topics, kmsg.CreateTopicsRequestTopic{
			Topic: name, NumPartitions: -1, ReplicationFactor: -1, ReplicaAssignment: Assignment(replicas...),
			Configs: []kmsg.CreateTopicsRequestTopicConfig{{Name: "cleanup.policy", Value: new("compact")}},
		})
	}
	s.Call(1, create)
	s.Sync()
	var keys []string // one for each partition, as a single character is its own hash
	for p := range partitions {
		keys = append(keys, string(rune('A'+p)))
	}
	// A transaction coordinator learns the partition count from the first lookup.
	Await(s, 1, &kmsg.FindCoordinatorRequest{Version: 4, CoordinatorType: 1, CoordinatorKeys: keys},
		func(r *kmsg.FindCoordinatorResponse) bool {
			return !slices.ContainsFunc(r.Coordinators, func(c kmsg.FindCoordinatorResponseCoordinator) bool {
				return c.ErrorCode != 0
			})
		})
	for broker := int32(1); broker <= 3; broker++ {
		Await(s, broker, &kmsg.InitProducerIDRequest{Version: 2}, func(r *kmsg.InitProducerIDResponse) bool {
			return r.ErrorCode == 0
		})
		Await(s, broker, &kmsg.ListGroupsRequest{}, func(r *kmsg.ListGroupsResponse) bool { return r.ErrorCode == 0 })
		Await(s, broker, &kmsg.ListTransactionsRequest{}, func(r *kmsg.ListTransactionsResponse) bool {
			return r.ErrorCode == 0
		})
	}
}

// Sync waits until every broker has acted on all that the controller has decided so far.
func (s *Session) Sync() {
	c := s.cluster
	earlier := c.begun.Load()
	c.syncing.Lock()
	defer c.syncing.Unlock()
	if c.completed.Load() <= earlier {
		number := c.begun.Add(1)
		s.barrier()
		c.completed.Store(number)
	}
}

// barrier sets a quota for a client that does not exist, and waits for each broker to report it. A
// broker may report a change while still acting on those that came with it, so that is done twice.
func (s *Session) barrier() {
	client := "sync-" + s.names.prefix
	for range 2 {
		s.barriers++
		mark := float64(time.Now().UnixMicro() + int64(s.barriers))
		Await(s, 1, &kmsg.AlterClientQuotasRequest{Entries: []kmsg.AlterClientQuotasRequestEntry{{
			Entity: []kmsg.AlterClientQuotasRequestEntryEntity{{Type: "client-id", Name: &client}},
			Ops:    []kmsg.AlterClientQuotasRequestEntryOp{{Key: "request_percentage", Value: mark}},
		}}}, func(r *kmsg.AlterClientQuotasResponse) bool { return r.Entries[0].ErrorCode == 0 })
		describe := &kmsg.DescribeClientQuotasRequest{Strict: true,
			Components: []kmsg.DescribeClientQuotasRequestComponent{{EntityType: "client-id", Match: &client}}}
		for i := range s.cluster.Addrs {
			Await(s, int32(i+1), describe, func(r *kmsg.DescribeClientQuotasResponse) bool {
				return len(r.Entries) == 1 && r.Entries[0].Values[0].Value == mark
			})
		}
	}
}

// The kinds of coordinator.
const (
	Group       int8 = 0
	Transaction int8 = 1
)

// Coordinator looks up the broker that coordinates a group or transactional id, and writes nothing down.
func (s *Session) Coordinator(kind int8, key string) int32 {
	request := &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorType: kind, CoordinatorKey: key}
	found := Await(s, 1, request, func(r *kmsg.FindCoordinatorResponse) bool {
		return r.ErrorCode != kerr.CoordinatorNotAvailable.Code
	})
	if found.ErrorCode != 0 {
		panic(Stopped(fmt.Sprintf("no coordinator for %q: %v", key, kerr.ErrorForCode(found.ErrorCode))))
	}
	return found.NodeID
}
