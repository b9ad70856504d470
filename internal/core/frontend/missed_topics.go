package frontend

import (
	"time"

	"github.com/ksim/ksim/internal/clock"
)

// missedTopicsLast bounds how much later a member is told again that a topic is missing.
const missedTopicsLast = 5 * time.Second

// missedTopics stands for the moment that creating a topic takes on Kafka, and that ksim otherwise saves.
// It has the creation of a topic outlast the rebalance in which a member found it missing: its
// connection is told so once more afterwards. Otherwise a member that then watches for a change in its
// topics would never see one, and would keep its empty assignment.
type missedTopics struct {
	// joining is set from a JoinGroup until the SyncGroup that follows it.
	joining bool
	// at is on the client's clock.
	at map[string]clock.Time
}

// MissTopic notes that the client is told that a topic does not exist.
func (conn *Conn) MissTopic(name string) {
	if m := &conn.missed; m.joining && !conn.Simulated {
		if m.at == nil {
			m.at = map[string]clock.Time{}
		}
		m.at[name] = conn.Timers().Now()
	}
}

// MissesTopicAgain reports whether this is the one answer that must still lack a topic.
func (conn *Conn) MissesTopicAgain(name string) bool {
	at, missed := conn.missed.at[name]
	delete(conn.missed.at, name)
	return missed && !conn.missed.joining && conn.Timers().Now()-at < missedTopicsLast
}

// NoteJoin tells of a JoinGroup on the connection.
func (conn *Conn) NoteJoin() { conn.missed = missedTopics{joining: true} }

// NoteSync tells of a SyncGroup.
func (conn *Conn) NoteSync() { conn.missed.joining = false }
