package broker

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// NoOffset is the committed offset of a group that has none.
const NoOffset int64 = -1

// Group describes a group as its coordinator knows it or, while none is ready, as the next one will.
type Group struct {
	Name string
	// State is spelled as Kafka does, such as "Empty", "PreparingRebalance" or "Stable".
	State string
	// Generation is the group epoch in a KIP-848 group.
	Generation int32
	// Coordinator is a broker, or NoLeader.
	Coordinator int32
	// Protocol is the assignment strategy that the members agreed on, or the assignor of a KIP-848 group.
	Protocol string
	Members  []Member      // oldest first
	Offsets  []GroupOffset // by topic and partition
}

// Member describes a member of a group.
type Member struct {
	ID string
	// InstanceID is empty unless the member is static.
	InstanceID string
	ClientID   string
	Host       string
	Leader     bool
	// Assigned holds its partitions by topic, sorted.
	Assigned map[string][]int32
}

// GroupOffset is a group's progress on a partition of a topic that it subscribes to or has committed on.
type GroupOffset struct {
	Topic     string
	Partition int32
	// Committed is what a consumer would be told, or NoOffset. In a share group it is the lowest offset that the
	// group is not done with, and Lag leaves out those above it that it is.
	Committed int64
	Metadata  string
	// Lag counts the offsets up to the end of the leader's log from the commit, or without one from the
	// start of the log. It is 0 if they hold only transaction markers, aborted records and the gaps that
	// compaction leaves, and -1 while the partition has no leader.
	Lag int64
}

func groupOf(v core.GroupView) Group {
	g := Group{Name: v.Group, State: v.State, Generation: v.Generation, Coordinator: v.Coordinator, Protocol: v.Protocol}
	for _, m := range v.Members {
		g.Members = append(g.Members, Member(m))
	}
	for _, o := range v.Offsets {
		g.Offsets = append(g.Offsets, GroupOffset(o))
	}
	return g
}

// Groups describes every group, in order of name.
func (c *Cluster) Groups() []Group {
	return view(c, func(cluster *core.Cluster) (groups []Group, _ error) {
		for _, g := range cluster.Groups() {
			groups = append(groups, groupOf(g))
		}
		return groups, nil
	})
}

// Group describes a group.
func (c *Cluster) Group(name string) Group {
	return view(c, func(cluster *core.Cluster) (Group, error) {
		g, err := cluster.Group(name)
		if err != nil {
			return Group{Coordinator: NoLeader}, err
		}
		return groupOf(g), nil
	})
}

// Coordinator returns the broker that coordinates a group, or NoLeader.
func (c *Cluster) Coordinator(group string) int32 { return c.Group(group).Coordinator }

// ShareCoordinator returns the broker that stores a share group's progress on a partition, or NoLeader.
func (c *Cluster) ShareCoordinator(group, topic string, partition int32) int32 {
	return view(c, func(cluster *core.Cluster) (int32, error) {
		return cluster.ShareCoordinator(group, topic, partition)
	})
}

// GroupOffset describes a group's progress on a partition. A group that does not exist has made none.
func (c *Cluster) GroupOffset(group, topic string, partition int32) GroupOffset {
	return GroupOffset(view(c, func(cluster *core.Cluster) (core.OffsetView, error) {
		return cluster.GroupOffset(group, topic, partition)
	}))
}

// Rebalance makes a group's members join again. They learn of it by their next heartbeat.
func (c *Cluster) Rebalance(group string) error { return c.do("rebalance", grammar.Word(group)) }

// Evict ends the session of the members with a member id, instance id or client id.
func (c *Cluster) Evict(group, member string) error {
	return c.do("evict", grammar.Word(group), grammar.Word(member))
}

// EvictAll ends the session of every member of a group.
func (c *Cluster) EvictAll(group string) error { return c.do("evict", grammar.Word(group)) }

// SetGroup changes a group's own settings, each given as "key=value". The group need not exist.
func (c *Cluster) SetGroup(group string, groupSettings ...string) error {
	return c.do("set-group", named(group, groupSettings)...)
}

// ExpireLocks ends every lock that the members of a share group hold, which skipped time does not for real clients.
func (c *Cluster) ExpireLocks(group string) error { return c.do("expire-locks", grammar.Word(group)) }

// ExpireClients times out what disconnected clients left behind, which skipped time does not.
func (c *Cluster) ExpireClients() error { return c.do("expire-clients") }

// SlowLoad makes the coordinators that load from now on take some cluster time. See [faults.SlowLoad].
func (c *Cluster) SlowLoad(takes time.Duration) *Fault { return c.Apply(faults.SlowLoad{Takes: takes}) }

// MoveCoordinator moves a group's coordinator to the next broker that is in sync.
func (c *Cluster) MoveCoordinator(group string) error {
	return c.do("move-coordinator", grammar.Word(group))
}

// MoveCoordinatorTo moves a group's coordinator to a broker that is in sync.
func (c *Cluster) MoveCoordinatorTo(group string, broker int32) error {
	return c.do("move-coordinator", grammar.Word(group), grammar.Option("broker", broker))
}

// WaitStable waits until a group is stable with a number of members, or with 0 until it is empty.
func (c *Cluster) WaitStable(ctx context.Context, group string, members int) error {
	state := "Stable"
	if members == 0 {
		state = "Empty"
	}
	return c.wait(ctx, "group", grammar.Word(group), grammar.Option("state", state), grammar.Option("members", members))
}

// WaitGroup waits until a group exists and done reports true of it, and returns the group as it last saw it. It asks
// when the group has changed, so it can miss a state that is soon over. done may call the cluster.
func (c *Cluster) WaitGroup(ctx context.Context, group string, done func(Group) bool) (Group, error) {
	limit, began := waitLimit(ctx), time.Now()
	last := Group{Coordinator: NoLeader}
	changed := func(cluster *core.Cluster) bool {
		v, err := cluster.Group(group)
		if err != nil || reflect.DeepEqual(groupOf(v), last) {
			return false
		}
		last = groupOf(v)
		return true
	}
	for {
		left := limit - time.Since(began)
		reached, err := c.server.Await(ctx, left, changed)
		if reached && done(last) {
			return last, nil
		}
		if err = whyUnreached(reached && left > 0, limit, err); err != nil {
			state := "does not exist"
			if last.Name != "" {
				state = fmt.Sprintf("is %+v", last)
			}
			return last, c.checked(fmt.Errorf("waiting for the group %q: %w, and it %s", group, err, state))
		}
	}
}

// WaitCommitted waits until a group's committed offset on a partition is at least offset.
func (c *Cluster) WaitCommitted(ctx context.Context, group, topic string, partition int32, offset int64) error {
	return c.wait(ctx, "offset", grammar.Word(group), partitionWord(topic, partition),
		grammar.Option("committed>", offset))
}

// WaitCaughtUp waits until a group's commits have passed every record on all partitions of the topics
// that it subscribes to or has committed on, of which there must be one. It does not wait for
// transaction markers and aborted records, but does for the records of an open transaction.
func (c *Cluster) WaitCaughtUp(ctx context.Context, group string) error {
	return c.wait(ctx, "group", grammar.Word(group), grammar.Option("lag", 0))
}
