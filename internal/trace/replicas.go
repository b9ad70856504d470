package trace

import (
	"cmp"
	"slices"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/metadata"
)

// LogCapacity is how many changes of replicas' logs are kept. A write to three replicas makes four
// or five, so they reach about as far back as the traffic does.
const LogCapacity = 250_000

// keptRuns is how many epochs a replica's past has before deleted ones go. A crash can bring records back.
const keptRuns = 32

// ReplicaID is a replica in a Log. The zero ReplicaID is none.
type ReplicaID int32

// ReplicaName says whose log a replica is.
type ReplicaName struct {
	Partition
	TopicID metadata.TopicID
	Broker  int32
}

// Marks are a replica's offsets and role.
type Marks struct {
	Start, HighWatermark, End int64
	// Epoch is that of the offsets by which End has grown, if it has.
	Epoch int32
	// Leads says that the broker acts as the leader, which the controller may have replaced.
	Leads bool
	// Gone says that the replica was deleted.
	Gone bool
}

// Run is where the offsets of a leader epoch begin.
type Run struct {
	Epoch int32
	From  int64
}

// Shape is a replica's log without its records.
type Shape struct {
	Marks
	Runs []Run
}

// Apply brings the shape one change forward.
func (s *Shape) Apply(m Marks) {
	n := len(s.Runs)
	if m.End > s.End && (n == 0 || s.Runs[n-1].Epoch != m.Epoch) {
		s.Runs = append(s.Runs, Run{m.Epoch, s.End})
	}
	for ; m.End < s.End && n > 0 && s.Runs[n-1].From >= m.End; n-- {
		s.Runs = s.Runs[:n-1]
	}
	s.Marks = m
}

// LogChange is a replica's marks since its stamp.
type LogChange struct {
	Stamp
	Marks
	Replica ReplicaID
}

// Replica is a replica as of its latest change that is no longer kept, if there is one.
type Replica struct {
	ReplicaName
	Since Stamp
	Shape
}

type replicaLogs struct {
	changes changeQueue
	// replicas and latest are by id, less one.
	replicas []Replica
	latest   []Marks
	free     []ReplicaID
	horizon  Stamp
}

// AddReplica begins the history of an empty log.
func (l *Log) AddReplica(name ReplicaName) ReplicaID {
	logs := &l.logs
	if n := len(logs.free); n > 0 {
		id := logs.free[n-1]
		logs.free, logs.replicas[id-1], logs.latest[id-1] = logs.free[:n-1], Replica{ReplicaName: name}, Marks{}
		return id
	}
	logs.replicas, logs.latest = append(logs.replicas, Replica{ReplicaName: name}), append(logs.latest, Marks{})
	return ReplicaID(len(logs.replicas))
}

// Marks returns a replica's latest.
func (l *Log) Marks(id ReplicaID) Marks { return l.logs.latest[id-1] }

// SetMarks records a replica's marks, unless they are as they were. After Gone, the id is void.
func (l *Log) SetMarks(now clock.Time, id ReplicaID, m Marks) {
	logs := &l.logs
	before := logs.latest[id-1]
	if before == m {
		return
	}
	logs.latest[id-1] = m
	if logs.changes.size == LogCapacity {
		logs.retire(logs.oldest())
	}
	logs.changes.push(LogChange{l.stamp(now), m, id}, before)
}

func (logs *replicaLogs) retireUpTo(sequence uint64) {
	for logs.changes.size > 0 {
		old, size := logs.oldest()
		if old.Sequence > sequence {
			return
		}
		logs.retire(old, size)
	}
}

func (logs *replicaLogs) oldest() (_ LogChange, size int) {
	before := func(id ReplicaID) Marks { return logs.replicas[id-1].Marks }
	return unpack(logs.changes.packed.Bytes(), logs.horizon, before)
}

func (logs *replicaLogs) retire(old LogChange, size int) {
	r := &logs.replicas[old.Replica-1]
	r.Apply(old.Marks)
	for len(r.Runs) > keptRuns && r.Runs[1].From <= r.Start {
		r.Runs = r.Runs[1:]
	}
	if r.Since, logs.horizon = old.Stamp, old.Stamp; old.Gone {
		logs.free = append(logs.free, old.Replica)
	}
	logs.changes.packed.Next(size)
	logs.changes.size--
}

// Logs is the history of the replicas. It is complete from its Horizon on.
type Logs struct {
	// Replicas is by id, less one.
	Replicas []Replica
	Changes  []LogChange
	Horizon  Stamp
}

func (logs *replicaLogs) copy() Logs {
	replicas, marks := slices.Clone(logs.replicas), make([]Marks, len(logs.replicas))
	for i := range replicas {
		replicas[i].Runs, marks[i] = slices.Clone(replicas[i].Runs), replicas[i].Marks
	}
	changes, stamp := make([]LogChange, logs.changes.size), logs.horizon
	data := logs.changes.packed.Bytes()
	for i := range changes {
		c, size := unpack(data, stamp, func(id ReplicaID) Marks { return marks[id-1] })
		changes[i], stamp, marks[c.Replica-1], data = c, c.Stamp, c.Marks, data[size:]
	}
	return Logs{replicas, changes, logs.horizon}
}

// Replay visits the changes that lead from empty logs to the present ones, oldest first. Up to the
// horizon they are a shortcut, by way of states that need not have existed.
func (logs Logs) Replay(visit func(LogChange)) {
	var shortcut []LogChange
	for i, r := range logs.Replicas {
		if r.Since.Sequence == 0 || r.Gone {
			continue
		}
		for j, run := range r.Runs {
			m := r.Marks
			if m.Epoch = run.Epoch; j+1 < len(r.Runs) {
				m.End = r.Runs[j+1].From
			}
			shortcut = append(shortcut, LogChange{r.Since, m, ReplicaID(i + 1)})
		}
		shortcut = append(shortcut, LogChange{r.Since, r.Marks, ReplicaID(i + 1)})
	}
	slices.SortStableFunc(shortcut, func(a, b LogChange) int { return cmp.Compare(a.Sequence, b.Sequence) })
	for _, changes := range [][]LogChange{shortcut, logs.Changes} {
		for _, change := range changes {
			visit(change)
		}
	}
}
