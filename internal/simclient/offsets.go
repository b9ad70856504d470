package simclient

import (
	"cmp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
)

// DefaultAPITimeout is Kafka's default.api.timeout.ms: how long a commit is tried for.
const DefaultAPITimeout = time.Minute

// commit is positions of one topic that wait to be stored.
type commit struct {
	positions []Position
	deadline  clock.Time
	done      func(refusal int16)
}

func (m *member) enqueue(positions []Position, done func(int16)) {
	m.commits = append(m.commits, commit{positions, m.now() + DefaultAPITimeout, done})
}

func (m *member) settleCommit(refusal int16) {
	done := m.commits[0].done
	m.commits = m.commits[1:]
	done(refusal)
}

// checkCommits gives up the commits that are overdue, and runs the auto-commit timer.
func (m *member) checkCommits() {
	for len(m.commits) > 0 && !m.asking && m.reached(m.commits[0].deadline) {
		m.settleCommit(m.Obstacle())
	}
	if interval := m.settings.AutoCommit; interval > 0 && !m.closing && !m.busy && m.reached(m.nextAutoCommit) {
		m.nextAutoCommit = m.now() + interval
		m.wakeAt(m.nextAutoCommit)
		if len(m.commits) == 0 {
			m.autoCommit()
		}
	}
}

// autoCommit queues the positions, if they have moved, and reports whether it did. It does not
// know what the application has done with the records before them.
func (m *member) autoCommit() bool {
	positions := m.Positions()
	if m.settings.AutoCommit == 0 || len(positions) == 0 || slices.Equal(positions, m.autoCommitted) {
		return false
	}
	m.enqueue(positions, func(refusal int16) {
		if refusal == code.None {
			m.autoCommitted = positions
		}
	})
	return true
}

func (m *member) sendCommit() {
	positions := m.commits[0].positions
	committed := kmsg.OffsetCommitRequestTopic{Topic: positions[0].Topic}
	for _, p := range positions {
		committed.Partitions = append(committed.Partitions, kmsg.OffsetCommitRequestTopicPartition{Partition: p.Partition,
			Offset: p.Offset, LeaderEpoch: p.Epoch, Timestamp: -1, Metadata: new("")})
	}
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Version, request.Group, request.Generation, request.MemberID = 8, m.settings.Group, m.generation, m.memberID
	request.Topics = []kmsg.OffsetCommitRequestTopic{committed}
	accepted := m.witness.Commits(m.settings.Group, positions)
	ask(m.coordinator, request, func(response *kmsg.OffsetCommitResponse, refusal int16) {
		if refusal == code.None {
			for _, p := range response.Topics[0].Partitions {
				refusal = cmp.Or(refusal, p.ErrorCode)
			}
		}
		if refusal == code.None {
			accepted()
		}
		fatal := m.fatal // a refused commit is its caller's problem, and the consumer reads on
		if m.answered(refusal) || !retriable(refusal) {
			m.settleCommit(refusal)
		}
		m.fatal = fatal
	})
}

func (m *member) awaitingCommitted() (cursors []*cursor) {
	for _, cur := range m.cursors {
		if cur.awaitsCommitted {
			cursors = append(cursors, cur)
		}
	}
	return cursors
}

func (m *member) fetchCommitted() {
	cursors := m.awaitingCommitted()
	asked := kmsg.OffsetFetchRequestTopic{Topic: m.source.name}
	for _, cur := range cursors {
		asked.Partitions = append(asked.Partitions, cur.partition)
	}
	refusalOf := func(r *kmsg.OffsetFetchResponse) int16 {
		refusal := r.ErrorCode
		for _, t := range r.Topics {
			for _, p := range t.Partitions {
				refusal = cmp.Or(refusal, p.ErrorCode)
			}
		}
		return refusal
	}
	request := &kmsg.OffsetFetchRequest{Version: 7, Group: m.settings.Group,
		Topics: []kmsg.OffsetFetchRequestTopic{asked}, RequireStable: true}
	askGroup(m, m.coordinator, request, refusalOf, func(r *kmsg.OffsetFetchResponse) {
		for _, p := range r.Topics[0].Partitions {
			cur := cursorOf(cursors, p.Partition)
			if cur.awaitsCommitted = false; p.Offset >= 0 {
				cur.position, cur.epoch = p.Offset, p.LeaderEpoch
			}
		}
	})
}
