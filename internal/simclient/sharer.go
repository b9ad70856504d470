package simclient

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
)

// Ack is a type of acknowledgement, by Kafka's numbers.
type Ack int8

// With NoAck a consumer holds its records until their locks run out.
const (
	NoAck Ack = iota - 1
	gap
	Accept
	Release
	Reject
	renew
)

// ShareSettings make a consumer a member of a share group.
type ShareSettings struct {
	Group, MemberID string
	// Ack is what it says of each record that was handled.
	Ack Ack
	// Renew, if set, is how often it renews the locks of the records that it holds.
	Renew time.Duration
}

// Acks counts a share consumer's acknowledgements, by record. Like Java's, it does not repeat one that has failed.
type Acks struct {
	Stored, Failed int
	LastError      int16
}

// sharer is a consumer's part in a share group.
type sharer struct {
	*Consumer
	ShareSettings

	coordinator *link
	asking      bool
	epoch       int32
	nextBeat    clock.Time
	retry       backoff
	partitions  []int32

	sessions []*shareSession
	buffer   []Record
	// wanted is the size of a poll that has found nothing in this turn. Only that makes it fetch, and so take locks.
	wanted int
	acks   Acks
}

func newSharer(c *Consumer) *sharer {
	for _, id := range c.cluster.BrokerIDs() {
		if _, served := c.cluster.Versions(id, kmsg.ShareFetch.Int16()); served {
			return &sharer{Consumer: c, ShareSettings: c.settings.Share}
		}
	}
	c.fatal = code.UnsupportedVersion
	return &sharer{Consumer: c, ShareSettings: c.settings.Share}
}

// Acks returns zero outside a share group.
func (c *Consumer) Acks() Acks {
	if c.share == nil {
		return Acks{}
	}
	return c.share.acks
}

// Handled acknowledges a polled record of a share group, on the broker that it came from.
func (c *Consumer) Handled(r Record) {
	if s := c.share; s != nil && s.Ack != NoAck {
		delete(r.from.held, place{r.Partition, r.Offset})
		r.from.note(r.Partition, r.Offset, r.Offset, s.Ack)
	}
}

func (s *sharer) poll(most int) []Record {
	n := min(most, len(s.buffer))
	records := s.buffer[:n:n]
	if s.buffer = s.buffer[n:]; n == 0 {
		s.wanted = most
	}
	return records
}

// caughtUp reports whether each partition's leader has had nothing for it since its last acknowledgement.
func (s *sharer) caughtUp() bool {
	return len(s.partitions) > 0 && len(s.buffer) == 0 && !slices.ContainsFunc(s.partitions, func(p int32) bool {
		return !slices.ContainsFunc(s.sessions, func(on *shareSession) bool { return on.isDrained(p) })
	})
}

func (s *sharer) work() {
	if !s.closing {
		if s.fatal == code.None {
			s.beat()
			s.fetchAndAcknowledge()
		}
		s.wanted = 0
		return
	}
	open := false
	for _, on := range s.sessions {
		open = on.close() || open
	}
	if !open && s.epoch > 0 && s.coordinator != nil {
		s.beat()
	}
	if !open && !s.asking && (s.epoch <= 0 || s.coordinator == nil) || s.reached(s.closeBy) {
		s.Crash()
	}
}

// beat finds the coordinator, and then joins, stays in or leaves the group.
func (s *sharer) beat() {
	if s.asking || !s.reached(s.retry.until) || !s.closing && !s.reached(s.nextBeat) {
		return
	}
	if s.coordinator == nil || !s.coordinator.open() {
		if s.coordinator = nil; !s.closing {
			s.findCoordinator()
		}
		return
	}
	request := &kmsg.ShareGroupHeartbeatRequest{Version: 1, GroupID: s.Group, MemberID: s.MemberID, MemberEpoch: s.epoch}
	if s.closing {
		request.MemberEpoch = -1
	} else { // it names its topic each time, so that an answer which is lost needs no care
		request.SubscribedTopicNames = []string{s.source.name}
	}
	s.asking = true
	ask(s.coordinator, request, func(r *kmsg.ShareGroupHeartbeatResponse, failure int16) {
		if s.asking = false; failure == code.None {
			failure = r.ErrorCode
		}
		switch failure {
		case code.None:
			s.epoch, s.retry, s.nextBeat = r.MemberEpoch, backoff{}, s.now()+clock.Millis(r.HeartbeatIntervalMillis)
			if s.partitions = nil; r.Assignment != nil && len(r.Assignment.TopicPartitions) > 0 {
				s.partitions = r.Assignment.TopicPartitions[0].Partitions
			}
		case code.UnknownMemberID, code.FencedMemberEpoch:
			s.epoch, s.partitions = 0, nil
		case code.GroupIDNotFound:
			if s.epoch == 0 {
				s.fatal = failure
			}
			s.epoch, s.partitions = 0, nil
		default:
			s.failed(failure)
		}
	})
}

func (s *sharer) findCoordinator() {
	l := s.anyLink()
	if s.asking = l != nil; l == nil {
		return
	}
	request := &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorKey: s.Group}
	ask(l, request, func(r *kmsg.FindCoordinatorResponse, failure int16) {
		if s.asking = false; failure == code.None {
			failure = r.ErrorCode
		}
		if failure != code.None {
			s.failed(failure)
		} else {
			s.coordinator = s.linkTo(r.NodeID, true)
			s.retry.fail(s.now(), reconnectBackoff) // it may be down, and still be named
		}
	})
}

func (s *sharer) failed(refusal int16) {
	if s.stumble(refusal); meansCoordinatorMoved(refusal) {
		s.coordinator = nil
	}
	s.retry.fail(s.now(), retryBackoff)
}

// fetchAndAcknowledge keeps one request at a time under way to each broker.
func (s *sharer) fetchAndAcknowledge() {
	led := map[*shareSession][]int32{}
	for _, p := range s.partitions {
		if s.wanted == 0 {
			break
		}
		if l, obstacle := s.leaderLink(s.source, p); l == nil {
			s.obstacle = obstacle
		} else {
			on := s.sessionOn(l)
			led[on] = append(led[on], p)
		}
	}
	for _, on := range s.sessions {
		switch {
		case on.busy:
		case len(on.unsent) > 0:
			on.acknowledge(on.epoch)
		case len(on.held) > 0 && s.reached(on.renewAt):
			on.renew()
		case len(led[on]) > 0 && s.reached(on.retry.until):
			on.fetch(led[on])
		}
	}
}

func (s *sharer) sessionOn(l *link) *shareSession {
	i := slices.IndexFunc(s.sessions, func(on *shareSession) bool { return on.link == l })
	if i < 0 {
		i, s.sessions = len(s.sessions), append(s.sessions, &shareSession{sharer: s, link: l})
	}
	return s.sessions[i]
}
