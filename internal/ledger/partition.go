package ledger

import (
	"iter"
	"math"
	"slices"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/remedy"
	"github.com/ksim/ksim/internal/retries"
)

// Partition is the account of one partition.
type Partition struct {
	ledger *Ledger
	key    Key
	topic  string
	gone   bool // its topic was deleted
	// corrupted says that a replica may have a damaged batch.
	corrupted bool

	// branches is the tree of the leader epochs that wrote. Every log is a path from its root, so a
	// log's last record tells all that it holds, even after compaction or trimming.
	branches map[int32]*branch
	newest   *branch
	horizon  int32 // the epochs before it are forgotten
	// forgottenEnd is the end of their records, or 0 if none was stored any more.
	forgottenEnd int64
	guard        remedy.Guard
	elections    []Election
	// line is the latest election that found a running leader, and lineLog that one's log while it is whole.
	line         Election
	lineLog      Log
	removals     []removal
	oldElections oldCount[Election]
	oldRemovals  oldCount[removal]

	acknowledged   spans[promise]
	unacknowledged spans[promise]
	aborted        spans[promise]  // of the acknowledged
	compacted      spans[struct{}] // see noteCompacted
	// restored holds the records that came with saved state, and is replaced, never modified. readBefore holds those
	// that clients may have read before this account began, which was at readBeforeUntil in the ledger's order.
	restored, readBefore spans[struct{}]
	readBeforeUntil      int64
	// forfeited holds lost records that a stale replica has deleted. Its log may still claim them.
	forfeited  spans[struct{}]
	readBy     map[string]*reader
	readFor    map[string]*spans[struct{}] // by the simulated consumers of a group
	commits    map[string]*commit
	passedBy   map[string]*spans[struct{}] // a group's commits
	begun      map[int64]beginning         // by producer id
	oddMarkers []marker
	// newDisputes is how often disputes has grown since it was pruned.
	disputes    []*dispute
	newDisputes int

	unwritable, unreadable window
	retries                retries.Partition
}

// branch is what one leader epoch wrote, from start on, behind records of its parent.
type branch struct {
	epoch  int32
	start  int64
	parent *branch
	// deleted is the end of those that retention or a request removed.
	deleted int64
	// end is that of all it wrote, and ripe what that was at the last fold.
	end, ripe int64
}

// tip is the end of a log, and the branch of its last record.
type tip struct {
	branch *branch
	end    int64
}

// path yields each branch of the log, newest first, and where the log leaves it.
func (t tip) path() iter.Seq2[*branch, int64] {
	return func(yield func(*branch, int64) bool) {
		for b, end := t.branch, t.end; b != nil && yield(b, end); {
			b, end = b.parent, min(end, b.start)
		}
	}
}

// reach returns the offset below which the log holds all that an epoch wrote.
func (t tip) reach(epoch int32) int64 {
	for b, end := range t.path() {
		if b.epoch == epoch {
			return end
		}
		if b.epoch < epoch {
			break
		}
	}
	return 0
}

// shares returns the offset up to which two logs are the same.
func (t tip) shares(other tip) int64 {
	for b, end := range other.path() {
		if end = min(end, t.reach(b.epoch)); end > b.start {
			return end
		}
	}
	return 0
}

func (t tip) holds(s stretch) bool { return s.end <= t.reach(s.epoch) }

func (t tip) epochAt(offset int64) int32 {
	for b := range t.path() {
		if b.start <= offset {
			return b.epoch
		}
	}
	return -1
}

// tipAt returns the tip that a log has when it is cut off at end.
func (p *Partition) tipAt(log Log, end int64) tip {
	if log == nil || end == 0 {
		return tip{}
	}
	epoch := log.EpochAt(end - 1)
	if b := p.branches[epoch]; b != nil || epoch >= 0 && epoch < p.horizon {
		return tip{b, end}
	}
	// A log that was trimmed up to here no longer knows its epochs.
	return tip{p.newest, end}
}

func (p *Partition) tipOf(log Log) tip {
	if log == nil {
		return tip{}
	}
	return p.tipAt(log, log.End())
}

// Appended notes any batch that a leader has just put at the end of its log.
func (p *Partition) Appended(log Log, b *batch.Batch) {
	epoch := b.LeaderEpoch()
	if (p.newest == nil || p.newest.epoch != epoch) && p.branches[epoch] == nil {
		if len(p.branches) >= maxHistory {
			p.forgetOldEpochs()
		}
		grown := &branch{epoch: epoch, start: b.Base, parent: p.tipAt(log, b.Base).branch}
		put(&p.branches, epoch, grown)
		if p.newest == nil || p.newest.epoch < epoch {
			p.newest = grown
		}
	}
	own := p.newest
	if own.epoch != epoch {
		own = p.branches[epoch]
	}
	if own.end = max(own.end, b.Last+1); p.gone {
		own.deleted = b.Last + 1
	}
	if m, ok := b.Marker(); ok {
		p.noteMarker(log, b, m)
	}
}

// NoteStart notes what a log has deleted on purpose. It must be called before the log is destroyed.
func (p *Partition) NoteStart(log Log) {
	if log.Start() > 0 {
		p.deleteBelow(p.tipOf(log), log.Start())
		p.retries.ForgetBelow(log.Start())
	}
}

// deleteBelow excuses the first records of a log, but for those that the elected leader was without.
func (p *Partition) deleteBelow(t tip, offset int64) {
	for b, end := range t.path() {
		end = min(end, offset)
		if b.epoch < p.line.Epoch && end > b.deleted {
			elected := max(b.start, b.deleted, p.inLine(b.epoch))
			p.forfeit(stretch{b.epoch, elected, end})
			end = min(end, elected)
		}
		b.deleted = max(b.deleted, end)
	}
}

func (p *Partition) forfeit(s stretch) {
	p.forfeited.keep(p, s, struct{}{}, "the oldest lost records that a stale replica deleted", audit.Lost)
}

// inLine returns the offset below which the elected leader has had all that an epoch wrote. Until it
// hears of its election, it can still get more.
func (p *Partition) inLine(epoch int32) int64 {
	if epoch >= p.line.Epoch {
		return math.MaxInt64
	}
	return max(p.line.tip.reach(epoch), p.tipOf(p.lineLog).reach(epoch))
}

// Review takes note of the partition's replicas and settings as they are now.
func (p *Partition) Review() {
	if now, exists := p.ledger.Cluster.Setup(p.key); exists {
		p.guard.Review(now)
	}
}

func (p *Partition) remedies(terms promise) []string {
	return p.guard.Remedies(&p.ledger.Failures, terms.acks, terms.failuresBefore)
}

// Election is the controller's choice of a leader, or of none.
type Election struct {
	Leader, Epoch int32
	// Text describes it, with its reason.
	Text string
	// Unclean says that the leader came from outside the ISR, and Requested that a user chose so.
	Unclean, Requested bool
	// Down says that the leader is not running. It comes back in a later epoch, so it never serves in this one.
	Down bool

	at  clock.Time
	tip tip
}

// Elected notes an election. log is the new leader's, or nil.
func (p *Partition) Elected(e Election, log Log) {
	e.at, e.tip = p.ledger.Cluster.Now(), p.tipOf(log)
	p.guard.Elected(e.Unclean, e.Requested)
	p.elections = remember(p, p.elections, e)
	if e.Leader == metadata.NoBroker || e.Down {
		return
	}
	// The old line tells what the replicas had no right to delete or compact.
	p.noteCompaction(p.view().holders, e.tip)
	if log != nil {
		lost := p.compactedWhileLost(log)
		for b, end := range e.tip.path() {
			p.forfeited.remove(stretch{b.epoch, log.Start(), end})
		}
		for _, s := range lost {
			p.forfeit(s)
		}
	}
	p.line, p.lineLog = e, log
}

// Removal is a reason why a replica no longer has records.
type Removal string

// The reasons.
const (
	Truncation   Removal = "it truncates to match the leader"
	PowerLoss    Removal = "the power failed before a flush"
	Recovery     Removal = "it cut its log at a corrupt batch when it started after a crash"
	Wipe         Removal = "the disk was wiped"
	Retirement   Removal = "the broker was removed from the cluster"
	Reassignment Removal = "the replica was moved away"
	deletion     Removal = "the topic was deleted"
)

// removal is the records from first up to a tip, which a broker had.
type removal struct {
	tip
	first  int64
	broker int32
	why    Removal
	at     clock.Time
}

// Removed notes that a broker has lost the last batches of its log, or is about to lose them all.
func (p *Partition) Removed(broker int32, log Log, batches []*batch.Batch, why Removal) {
	if len(batches) == 0 {
		return
	}
	if log == p.lineLog {
		if p.lineLog = nil; why != Truncation {
			p.line.tip = p.tipAfter(batches)
		}
	}
	from := log.Start()
	if log.End() <= batches[0].Base {
		from = log.End()
	}
	p.noteCompacted(from, batches)
	p.removals = remember(p, p.removals, removal{p.tipAfter(batches), batches[0].Base, broker, why,
		p.ledger.Cluster.Now()})
}

// tipAfter returns the tip of a log that ends with these batches.
func (p *Partition) tipAfter(batches []*batch.Batch) tip {
	last := batches[len(batches)-1]
	return tip{p.branches[last.LeaderEpoch()], last.Last + 1}
}

const oldHistory = "the oldest elections and truncations, which explain old losses"

func remember[T any](p *Partition, history []T, event T) []T {
	if len(history) == maxHistory {
		p.ledger.drop(oldHistory)
		history = slices.Delete(history, 0, maxHistory/2)
	}
	return append(history, event)
}

// TopicDeleted excuses the records that a topic still had. Those that it had lost stay lost.
func (l *Ledger) TopicDeleted(id metadata.TopicID) {
	for _, p := range l.partitions {
		if p.key.TopicID == id && !p.gone {
			p.close()
		}
	}
	l.forgetDeleted()
}

func (p *Partition) close() {
	p.retries.ForgetBelow(math.MaxInt64)
	leader := metadata.NoBroker
	if n := len(p.elections); n > 0 {
		last := p.elections[n-1]
		// A leader that lost records since would have been replaced, so what it lacks is not lost.
		if !slices.ContainsFunc(p.removals, func(r removal) bool {
			return r.broker == last.Leader && r.at >= last.at && r.why != Truncation
		}) {
			leader = last.Leader
		}
	}
	replicas, _ := p.ledger.Cluster.Replicas(p.key)
	for _, r := range replicas {
		if leader == metadata.NoBroker || leader == r.Broker {
			p.deleteBelow(p.tipOf(r.Log), r.Log.End())
		}
		p.Removed(r.Broker, r.Log, r.Log.From(0), deletion)
	}
	p.SetOutage("", "")
	p.gone, p.ledger.deleted = true, append(p.ledger.deleted, p)
}
