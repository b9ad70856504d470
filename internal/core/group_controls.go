package core

import (
	"fmt"
	"slices"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/suggest"
	"github.com/ksim/ksim/internal/trace"
)

// coordinatorControls does to groups and transactions what their clients' silence would, and moves coordinators.
type coordinatorControls struct {
	*views
	*timekeeper
	topics *topicControls
}

// MoveCoordinator gives a group's partition of the offsets topic, and so every group on it, to
// another broker. With NoBroker that is the next replica that is in sync.
func (c *coordinatorControls) MoveCoordinator(group string, to int32) error {
	from, err := c.GroupCoordinator(group)
	if err != nil {
		return err
	}
	v, _ := c.groupPartition(group)
	if to == metadata.NoBroker {
		at := slices.Index(v.Replicas, from)
		others := slices.Concat(v.Replicas[at+1:], v.Replicas[:at])
		i := slices.IndexFunc(others, func(id int32) bool {
			return slices.Contains(v.ISR, id) && c.Metadata().CanServe(id)
		})
		if i < 0 {
			return fmt.Errorf("no other broker can coordinate %q: the ISR of %s/%d is %s",
				group, v.Topic, v.Partition, trace.IDs(v.ISR))
		}
		to = others[i]
	}
	return c.topics.Elect(v.Topic, v.Partition, to, false)
}

// liveGroup finds a group that has members, on a coordinator that is able to act.
func (c *coordinatorControls) liveGroup(group string) (*groups.Coordinator, groups.Summary, error) {
	id, err := c.GroupCoordinator(group)
	if err != nil {
		return nil, groups.Summary{}, err
	}
	why := "down"
	if n := c.nodes.Find(id); n != nil {
		if why = n.State(); why == "running" {
			why = "not ready: it is loading, or has not learnt of its role"
			if found, _ := coordinator.Groups.Find(n.Proc, group); found != nil {
				summary, _ := found.Summary(group)
				if len(summary.Members) == 0 {
					err = fmt.Errorf("the group %q has no members", group)
				}
				return found, summary, err
			}
		}
	}
	return nil, groups.Summary{}, fmt.Errorf("the coordinator of %q, broker %d, is %s", group, id, why)
}

// LiveGroupHome returns a group's partition of the offsets topic, and whether Rebalance and Evict would work on it.
func (c *coordinatorControls) LiveGroupHome(group string) (index int32, live bool) {
	if _, _, err := c.liveGroup(group); err != nil {
		return 0, false
	}
	return coordinator.PartitionOf(c.Metadata().Topic(metadata.OffsetsTopic), group), true
}

// Rebalance makes a group's members join again. They learn of it by their next heartbeat.
func (c *coordinatorControls) Rebalance(group string) error {
	found, _, err := c.liveGroup(group)
	if err == nil {
		found.Rebalance(group)
		c.Run()
	}
	return err
}

// Evict ends the sessions of the members with a member id, instance id or client id, or with "" of all.
func (c *coordinatorControls) Evict(group, member string) error {
	found, summary, err := c.liveGroup(group)
	if err != nil {
		return err
	}
	var chosen, names []string
	for _, m := range summary.Members {
		own := []string{m.ID, m.InstanceID, m.ClientID}
		if names = append(names, own...); member == "" || slices.Contains(own, member) {
			chosen = append(chosen, m.ID)
		}
	}
	if len(chosen) == 0 {
		names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
		return fmt.Errorf("the group %q has no member %q%s",
			group, member, suggest.Hint(member, names))
	}
	found.Evict(group, func(id string) bool { return slices.Contains(chosen, id) })
	c.Run()
	return nil
}
