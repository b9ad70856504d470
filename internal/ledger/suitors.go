package ledger

import (
	"slices"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/retries"
)

// Consumer is a real client as it shows itself to a group's coordinator.
type Consumer struct {
	Group, Client string
	// Member is empty for one that only fetches the group's offsets.
	Member     string
	Connection *retries.Connection
}

// crew is the consumers that one group has had under one client id.
type crew struct {
	group string
	stays []*stay // oldest first
}

type crewKey struct{ group, client string }

// stay is one consumer's time in a group. Its instants are in the ledger's order.
type stay struct {
	member      string
	since, left int64 // left is 0 until it says that it leaves
	// connection is its latest to the coordinator. If it closed that itself, it is taken for gone until it is back.
	connection *retries.Connection
}

func (s *stay) covers(at int64) bool {
	return s.since < at && (s.left == 0 || at < s.left) && !s.connection.LeftBefore(at)
}

// suitor is a crew that has had reason to fetch a partition since an instant.
type suitor struct {
	*crew
	since int64
}

type suitorKey struct {
	Key
	client string
}

// crewOf returns nil past the limit.
func (l *Ledger) crewOf(c Consumer) *crew {
	key := crewKey{c.Group, c.Client}
	if l.crews[key] == nil && !l.full(len(l.crews), "the members of later groups", audit.Skipped) {
		put(&l.crews, key, &crew{group: c.Group})
	}
	return l.crews[key]
}

func (cr *crew) stayOf(c Consumer) *stay {
	for _, s := range slices.Backward(cr.stays) {
		if s.member == c.Member && s.left == 0 && (c.Member != "" || s.connection == c.Connection) {
			return s
		}
	}
	return nil
}

// Attends notes a sign of life from a group's consumer.
func (l *Ledger) Attends(c Consumer) {
	cr := l.crewOf(c)
	if cr == nil {
		return
	}
	if s := cr.stayOf(c); s != nil {
		s.connection = c.Connection
		return
	}
	if old := len(cr.stays) - maxPasses; old > 0 {
		isOver := func(s *stay) bool { return s.left > 0 || s.connection.IsClosed() }
		cr.stays = append(slices.DeleteFunc(cr.stays[:old], isOver), cr.stays[old:]...)
	}
	cr.stays = append(cr.stays, &stay{member: c.Member, since: l.Order(nil, 1), connection: c.Connection})
}

// Leaves notes that a member has said that it leaves its group.
func (l *Ledger) Leaves(c Consumer) {
	if cr := l.crews[crewKey{c.Group, c.Client}]; cr != nil {
		if s := cr.stayOf(c); s != nil {
			s.left = l.Order(nil, 1)
		}
	}
}

// Wants notes that a group's consumer was assigned a partition, or has asked where to begin in it.
func (l *Ledger) Wants(c Consumer, partition Key) {
	cr, key := l.crewOf(c), suitorKey{partition, c.Client}
	if cr == nil || slices.ContainsFunc(l.suitors[key], func(s suitor) bool { return s.crew == cr }) ||
		l.full(l.suitorCount, "which partitions later groups read", audit.Skipped) {
		return
	}
	l.suitorCount++
	put(&l.suitors, key, append(l.suitors[key], suitor{cr, l.Order(nil, 1)}))
}

// consumers returns the stays that count. Once a group has had members, only theirs do: the rest are tools.
func (s suitor) consumers(l *Ledger) []*stay {
	hasMembers := slices.ContainsFunc(l.clientsOf[s.group], func(g groupClient) bool { return g.joined > 0 })
	return slices.DeleteFunc(slices.Clone(s.stays), func(st *stay) bool { return hasMembers && st.member == "" })
}

// mayHaveMade goes by the end of the pass too, as a consumer that has gone gets no more records.
func (s suitor) mayHaveMade(own *pass, l *Ledger) bool {
	wasThere := func(st *stay) bool { return st.covers(own.last()) }
	return s.since < own.began && slices.ContainsFunc(s.consumers(l), wasThere)
}
