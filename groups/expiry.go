package groups

import (
	"fmt"
	"math"
	"time"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
)

const neverMillis = math.MaxInt64

// expiresAt is when an offset expires, provided that it is not in use and the group stays as it is.
func (c *Coordinator) expiresAt(g group, o Offset) (millis int64) {
	since, begun := g.retainedSince(o)
	switch {
	case !begun:
		return neverMillis
	case o.Version == expiringOffsetValue && o.ExpireTimestamp != -1:
		return o.ExpireTimestamp
	}
	return since + c.retention.Milliseconds()
}

// watchExpiry makes sure that the check runs when it next has something to do in a group.
func (c *Coordinator) watchExpiry(id string) {
	g, offsets := c.groups[id], c.latest.offsets[id]
	if g == nil {
		return
	}
	if len(offsets) == 0 {
		if g.isEmpty() && expiresWhenEmpty(g) && len(c.latest.pending[id]) == 0 {
			c.expiry.Wake()
		}
		return
	}
	next, inUse := int64(neverMillis), g.subscription()
	for p, o := range offsets {
		if !inUse(p.Topic) && !c.Pending(id, p) {
			next = min(next, c.expiresAt(g, o))
		}
	}
	c.wakeExpiry(next)
}

func (c *Coordinator) wakeExpiry(millis int64) {
	if millis != neverMillis {
		// A millisecond early, since the date is rounded down.
		c.expiry.WakeAt(c.env.ClusterTime.Now() + clock.Millis(max(millis-c.nowMillis(), 0)) - time.Millisecond)
	}
}

// expire deletes expired offsets, and groups that have neither members nor offsets.
func (c *Coordinator) expire() (again bool) {
	now := c.nowMillis()
	for _, id := range c.GroupIDs() {
		g, before := c.groups[id], len(c.latest.offsets[id])
		inUse := g.subscription()
		c.dropOffsets(id, func(p Partition, o Offset) bool {
			return !inUse(p.Topic) && !c.Pending(id, p) && c.expiresAt(g, o) <= now
		})
		left := len(c.latest.offsets[id])
		if left < before {
			c.host.Note(id, fmt.Sprintf("%d of its %d committed offsets expire", before-left, before))
		}
		if left == 0 && g.isEmpty() && expiresWhenEmpty(g) && len(c.latest.pending[id]) == 0 {
			c.dropGroup(id, "it has neither members nor offsets")
		}
	}
	return false
}

func (c *Coordinator) dropGroup(id, why string) (refusal int16) {
	g := c.groups[id]
	if refusal = c.append(g.tombstones()...); refusal == code.None {
		g.close()
		delete(c.groups, id)
		c.host.Note(id, "is deleted: "+why)
	}
	return refusal
}
