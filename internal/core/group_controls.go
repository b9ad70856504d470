package core

import (
	"fmt"
	"slices"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/suggest"
	"github.com/ksim/ksim/internal/trace"
)

// groupPartition returns the partition of the offsets topic that a group belongs to, or would.
func (c *Cluster) groupPartition(group string) (PartitionView, error) {
	topic := c.Metadata().Topic(metadata.OffsetsTopic)
	if topic == nil {
		return PartitionView{}, fmt.Errorf("the group %q has no coordinator, as no client has looked for one yet", group)
	}
	return c.Partition(topic.Name, coordinatorIndex(topic, group))
}

// GroupCoordinator returns the broker that the controller has chosen to coordinate a group.
func (c *Cluster) GroupCoordinator(group string) (int32, error) {
	if _, err := c.Group(group); err != nil {
		return metadata.NoBroker, err
	}
	v, err := c.groupPartition(group)
	if err == nil && v.Leader == metadata.NoBroker {
		err = fmt.Errorf("the group %q has no coordinator, as %s/%d has no leader", group, v.Topic, v.Partition)
	}
	return v.Leader, err
}

// MoveCoordinator gives a group's partition of the offsets topic, and so every group on it, to
// another broker. With NoBroker that is the next replica that is in sync.
func (c *Cluster) MoveCoordinator(group string, to int32) error {
	from, err := c.GroupCoordinator(group)
	if err != nil {
		return err
	}
	v, _ := c.groupPartition(group)
	if to == metadata.NoBroker {
		at := slices.Index(v.Replicas, from)
		others := slices.Concat(v.Replicas[at+1:], v.Replicas[:at])
		i := slices.IndexFunc(others, func(id int32) bool { return slices.Contains(v.ISR, id) && c.Metadata().CanServe(id) })
		if i < 0 {
			return fmt.Errorf("no other broker can coordinate %q: the ISR of %s/%d is %s", group, v.Topic, v.Partition, trace.IDs(v.ISR))
		}
		to = others[i]
	}
	return c.Elect(v.Topic, v.Partition, to, false)
}

// liveGroup finds a group that has members, on a coordinator that is able to act.
func (c *Cluster) liveGroup(group string) (*groups.Coordinator, groups.Summary, error) {
	id, err := c.GroupCoordinator(group)
	if err != nil {
		return nil, groups.Summary{}, err
	}
	why := "down"
	if n := c.node(id); n != nil && n.proc != nil {
		if why = n.proc.state(); why == "running" {
			why = "not ready: it is loading, or has not learnt of its role"
			if coordinator, _ := n.proc.groupCoordinator(group); coordinator != nil {
				summary, _ := coordinator.Summary(group)
				if len(summary.Members) == 0 {
					err = fmt.Errorf("the group %q has no members", group)
				}
				return coordinator, summary, err
			}
		}
	}
	return nil, groups.Summary{}, fmt.Errorf("the coordinator of %q, broker %d, is %s", group, id, why)
}

// Rebalance makes a group's members join again. They learn of it by their next heartbeat.
func (c *Cluster) Rebalance(group string) error {
	coordinator, _, err := c.liveGroup(group)
	if err == nil {
		coordinator.Rebalance(group)
		c.Run()
	}
	return err
}

// Evict ends the sessions of the members with a member id, instance id or client id, or with "" of all.
func (c *Cluster) Evict(group, member string) error {
	coordinator, summary, err := c.liveGroup(group)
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
		return fmt.Errorf("the group %q has no member %q; did you mean %q?", group, member, suggest.Nearest(member, names))
	}
	coordinator.Evict(group, func(id string) bool { return slices.Contains(chosen, id) })
	c.Run()
	return nil
}

// clientExpirer is a coordinator that keeps something for clients until they time out.
type clientExpirer interface{ expireDisconnected() }

func (h *groupHost) expireDisconnected() {
	if h.groups != nil {
		h.groups.EvictDisconnected()
	}
}

// ExpireClients times out what disconnected clients left with coordinators: the members that have no
// open connection on which they have spoken. A paused broker does so when it resumes.
func (c *Cluster) ExpireClients() error {
	return c.eachProcess(c.BrokerIDs(), func(p *process) {
		p.post(func() {
			for _, part := range p.replicas.list {
				if expirer, ok := part.coordinator.(clientExpirer); ok {
					expirer.expireDisconnected()
				}
			}
		})
	})
}
