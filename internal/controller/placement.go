package controller

import (
	"cmp"
	"slices"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/trace"
)

func (c *Controller) assign(spec TopicSpec) ([][]int32, *code.Error) {
	if len(spec.Assignment) > 0 {
		if spec.Factor != -1 || spec.Partitions != -1 {
			return nil, code.Errorf(code.InvalidRequest,
				"with a replica assignment, the partition count and replication factor must be -1")
		}
		return spec.Assignment, c.checkAssignments(spec.Assignment, len(spec.Assignment[0]))
	}
	factor, count := int(spec.Factor), int(spec.Partitions)
	if factor == -1 {
		factor = c.Levels(nil).BrokerValue("default.replication.factor").Count()
	}
	if count == -1 {
		count = c.Levels(nil).BrokerValue("num.partitions").Count()
	}
	if factor < 1 {
		return nil, code.Errorf(code.InvalidReplicationFactor, "the replication factor must be at least 1, not %d",
			factor)
	}
	if count < 1 {
		return nil, code.Errorf(code.InvalidPartitions, "a topic needs at least 1 partition, not %d", count)
	}
	return c.place(c.durable.TopicsCreated, count, factor)
}

func (c *Controller) checkAssignments(assignment [][]int32, factor int) *code.Error {
	for _, replicas := range assignment {
		if err := c.checkAssignment(replicas); err != nil {
			return err
		}
		if len(replicas) != factor {
			return code.Errorf(code.InvalidReplicaAssignment,
				"every partition needs the same number of replicas, not %d and %d", factor, len(replicas))
		}
		if !slices.ContainsFunc(replicas, c.Image().CanServe) {
			return code.Errorf(code.InvalidReplicaAssignment, "all of the brokers %s are fenced or stopping",
				trace.IDs(replicas))
		}
	}
	return c.checkRoom(len(assignment))
}

func (c *Controller) checkRoom(partitions int) *code.Error {
	if partitions > MaxPartitions-c.index.partitions {
		return code.Errorf(code.PolicyViolation, "%d more partitions would pass ksim's limit of %d in a cluster",
			partitions, MaxPartitions)
	}
	return nil
}

// place deals replicas round the racks and brokers, and uses those that cannot serve only where it must.
// Kafka starts at a random broker. Here the first topic starts at the first, so a test can count on it.
func (c *Controller) place(first, count, factor int) ([][]int32, *code.Error) {
	var serving, others []int32
	for _, b := range c.Image().Brokers {
		if c.Image().CanServe(b.ID) {
			serving = append(serving, b.ID)
		} else {
			others = append(others, b.ID)
		}
	}
	if factor > len(c.Image().Brokers) {
		return nil, code.Errorf(code.InvalidReplicationFactor,
			"a replication factor of %d needs more brokers than the %d registered", factor, len(c.Image().Brokers))
	}
	if len(serving) == 0 {
		return nil, code.Errorf(code.InvalidReplicationFactor, "all brokers are fenced or stopping")
	}
	if err := c.checkRoom(count); err != nil {
		return nil, err
	}
	hasRacks := slices.ContainsFunc(c.Image().Brokers, func(b *metadata.Broker) bool { return b.Rack != nil })
	assignment := make([][]int32, count)
	for i := range assignment {
		start := (first + i) % len(serving)
		order := slices.Concat(serving[start:], serving[:start], others)
		if hasRacks {
			c.alternateRacks(order[:len(serving)])
		}
		assignment[i] = order[:factor:factor]
	}
	return assignment, nil
}

// alternateRacks reorders brokers so that no rack comes up again before all others have had their turn.
func (c *Controller) alternateRacks(ids []int32) {
	inRack, turn := map[string]int{}, map[int32]int{}
	for _, id := range ids {
		rack := *cmp.Or(c.Image().Broker(id).Rack, new(""))
		turn[id] = inRack[rack]
		inRack[rack]++
	}
	slices.SortStableFunc(ids, func(a, b int32) int { return turn[a] - turn[b] })
}

func (c *Controller) brokerList() string {
	var ids []int32
	for _, b := range c.Image().Brokers {
		ids = append(ids, b.ID)
	}
	return trace.IDs(ids)
}

func (c *Controller) checkAssignment(replicas []int32) *code.Error {
	if len(replicas) == 0 {
		return code.Errorf(code.InvalidReplicaAssignment, "a partition needs at least one replica")
	}
	for i, id := range replicas {
		if c.Image().Broker(id) == nil {
			return code.Errorf(code.InvalidReplicaAssignment, "there is no broker %d; the registered brokers are %s",
				id, c.brokerList())
		}
		if slices.Contains(replicas[:i], id) {
			return code.Errorf(code.InvalidReplicaAssignment, "broker %d is named twice among the replicas", id)
		}
	}
	return nil
}
