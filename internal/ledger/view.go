package ledger

import (
	"maps"
	"math"
	"slices"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/trace"
)

// view is a partition's logs at one instant.
type view struct {
	*Partition
	holders []holder
	leader  int32
	// deposed still serves clients as their leader, although the controller has chosen others since.
	deposed int32
	// electable are the brokers that could soon lead in its place.
	electable []int32
	// staleGaps holds the records that one of those has compacted away while they were lost.
	staleGaps spans[struct{}]
	// log is the leader's or, without a leader, the longest. It is nil if no replica has one.
	log     Log
	reaches map[int32]reach
	// excused holds records that are gone and not lost: a retry left another copy, or their transaction is open.
	excused spans[struct{}]
	// until is the first epoch that is not judged.
	until int32
}

// views holds the views that one verdict has needed so far.
type views map[*Partition]*view

func (all views) of(p *Partition) *view {
	if all[p] == nil {
		p.Review()
		all[p] = p.view()
		all[p].noteCompaction(all[p].holders, all[p].leaderTip())
		if len(all[p].holders) > 0 {
			all[p].awaitElection()
		}
	}
	return all[p]
}

type holder struct {
	broker int32
	log    Log
	tip
}

// reach divides the offsets of one epoch. Those below deleted were removed on purpose, those below
// shared are on several replicas, and those from kept on are gone.
type reach struct{ deleted, shared, kept int64 }

func (p *Partition) view() *view {
	v := &view{Partition: p, leader: metadata.NoBroker, deposed: metadata.NoBroker, until: math.MaxInt32}
	if p.gone || p.newest == nil {
		return v
	}
	var replicas []Replica
	replicas, v.leader = p.ledger.Cluster.Replicas(p.key)
	if p.line.Epoch > 0 && v.leader != p.line.Leader { // one that was deposed before the last leader has no say
		v.deposed, v.leader = v.leader, metadata.NoBroker
	}
	for _, r := range replicas {
		p.NoteStart(r.Log)
		v.holders = append(v.holders, holder{r.Broker, r.Log, p.tipOf(r.Log)})
		if r.Broker == v.leader || v.leader == metadata.NoBroker && (v.log == nil || r.Log.End() > v.log.End()) {
			v.log = r.Log
		}
	}
	return v
}

func (v *view) reach(epoch int32) reach {
	if epoch >= 0 && epoch < v.horizon || epoch >= v.until {
		return reach{math.MaxInt64, math.MaxInt64, math.MaxInt64}
	}
	r, known := v.reaches[epoch]
	if known {
		return r
	}
	if b := v.branches[epoch]; b != nil {
		r = reach{b.deleted, b.deleted, b.deleted}
	}
	for _, h := range v.holders {
		if h.broker == v.leader || v.leader == metadata.NoBroker || slices.Contains(v.electable, h.broker) {
			r.kept = max(r.kept, h.reach(epoch))
		}
		if h.broker != v.leader && v.leader != metadata.NoBroker {
			r.shared = max(r.shared, h.reach(epoch))
		}
	}
	put(&v.reaches, epoch, r)
	return r
}

func (v *view) keeps(s stretch) bool { return len(v.missing(s)) == 0 }

// spares is keeps for records that may have been compacted away before their log was destroyed.
func (v *view) spares(s stretch) bool { return len(v.compacted.without(v.missing(s))) == 0 }

// missing returns the parts of s that are gone.
func (v *view) missing(s stretch) (gone []stretch) {
	kept := v.reach(s.epoch).kept
	if kept < math.MaxInt64 {
		gone = v.forfeited.within(s.within(s.first, kept))
	}
	if rest := s.within(kept, s.end); rest.size() > 0 {
		gone = append(gone, rest)
	}
	return gone
}

func (p *Partition) finding(kind audit.Kind, s stretch) audit.Finding {
	return audit.Finding{Kind: kind, Topic: p.topic, Partition: p.key.Index, Count: s.size(), Offset: s.first,
		LastOffset: s.end - 1, LeaderEpoch: s.epoch}
}

func (p *Partition) written(kind audit.Kind, s stretch, terms promise) audit.Finding {
	f := p.finding(kind, s)
	f.Client, f.Acks = terms.client, trace.Acks(terms.acks)
	return f
}

// judge finds the records that are not where their writers and readers believe them to be.
func (v *view) judge(found []audit.Finding) []audit.Finding {
	gone := func(kind audit.Kind, terms promise, parts ...stretch) {
		for _, part := range v.live(parts...) {
			for _, s := range v.split(part) {
				f, fate := v.written(kind, s, terms), v.fateOf(s)
				f.Replicas, f.Cause = fate.had, fate.cause()
				switch kind {
				case audit.Lost:
					f.SavedBy = v.remedies(terms)
				case audit.Vanished:
					f.Acks = ""
				}
				found = append(found, f)
			}
		}
	}
	for _, s := range v.acknowledged {
		gone(audit.Lost, s.about, v.excused.without(v.missing(s.stretch))...)
		for _, kept := range v.live(v.forfeited.missing(s.stretch)...) {
			found = v.judgeKept(found, span[promise]{kept, s.about})
		}
	}
	for _, s := range v.unacknowledged {
		gone(audit.Truncated, s.about, v.acknowledged.without(v.missing(s.stretch))...)
	}
	for _, client := range slices.Sorted(maps.Keys(v.readBy)) {
		for _, s := range v.readBy[client].read {
			gone(audit.Vanished, promise{client: client}, v.missing(s.stretch)...)
		}
	}
	return v.judgeAborted(v.judgeRestored(found))
}

// judgeKept finds acknowledged records that are at risk.
func (v *view) judgeKept(found []audit.Finding, s span[promise]) []audit.Finding {
	r := v.reach(s.epoch)
	kind, cause, risky := audit.SingleCopy, "no follower has a copy", s.within(r.shared, r.kept)
	if v.leader == metadata.NoBroker {
		kind, cause = audit.Unavailable, "the partition has no running leader"
		if i := slices.IndexFunc(v.holders, func(h holder) bool { return h.broker == v.deposed }); i >= 0 {
			risky = risky.within(v.holders[i].reach(s.epoch), r.kept)
		}
	} else if s.about.replicas == 1 {
		return found
	}
	for _, piece := range v.split(risky) {
		f := v.written(kind, piece, s.about)
		f.Replicas, f.Cause = v.holding(piece), cause
		found = append(found, f)
	}
	return found
}

func (v *view) holding(s stretch) (brokers []int32) {
	for _, h := range v.holders {
		if h.holds(s) {
			brokers = append(brokers, h.broker)
		}
	}
	return brokers
}

// split cuts a stretch into pieces whose records all have the same history.
func (v *view) split(s stretch) (pieces []stretch) {
	if s.size() == 0 {
		return nil
	}
	cuts := []int64{s.end}
	for _, h := range v.holders {
		cuts = append(cuts, h.reach(s.epoch))
	}
	for _, r := range v.removals {
		cuts = append(cuts, r.first, r.reach(s.epoch))
	}
	for _, e := range v.elections {
		cuts = append(cuts, e.tip.reach(s.epoch))
	}
	slices.Sort(cuts)
	for _, cut := range cuts {
		if cut > s.first && cut <= s.end {
			pieces, s.first = append(pieces, s.within(s.first, cut)), cut
		}
	}
	return pieces
}
