package ledger

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/ksim/ksim/audit"
)

// Until a report is made, a doubt is a finding whose kind has one of these prefixes.
const (
	doubtful = "doubtful "
	pending  = "pending "
)

// doubt marks a finding that may not be true, and that no election will decide.
func doubt(f audit.Finding) audit.Finding {
	f.Kind = doubtful + f.Kind
	return f
}

// awaited marks a finding that the next election can make true.
func awaited(f audit.Finding, why string) audit.Finding {
	f.Kind, f.Cause = pending+f.Kind, why
	return f
}

// blind notes that a limit keeps the ledger from seeing further findings of some kinds.
func (l *Ledger) blind(what string, kinds ...audit.Kind) {
	if !slices.Contains(l.dropped, what) {
		for _, kind := range kinds {
			l.blindTo = append(l.blindTo, audit.Doubt{Kind: kind, Count: -1, Why: "the audit has dropped " + what})
		}
	}
	l.drop(what)
}

// blindAfterLoss is blind for findings that take a loss of records, so that a run without one keeps its verdict.
func (l *Ledger) blindAfterLoss(what string, kind audit.Kind) {
	l.drop(what)
	if d := (audit.Doubt{Kind: kind, Count: -1, Why: "records are gone, and the audit has dropped " +
		what}); !slices.Contains(l.afterLoss, d) {
		l.afterLoss = append(l.afterLoss, d)
	}
}

// Unread notes that a client was still writing with acks=0 when the shell stopped reading a closed connection.
func (l *Ledger) Unread(broker int32) {
	d := audit.Doubt{Kind: audit.Lost, Count: -1,
		Why: fmt.Sprintf("a client was still writing with acks=0 after broker %d had hung up on it", broker)}
	if !slices.Contains(l.blindTo, d) && len(l.blindTo) < maxFindings {
		l.blindTo = append(l.blindTo, d)
	}
}

// Report judges the account against the logs as they are now.
func (l *Ledger) Report() audit.Report {
	if l.Readers.Full {
		l.blind("the members of later groups, and which partitions they read", audit.Skipped)
	}
	found := slices.Clone(l.settled)
	views := make(views, len(l.partitions))
	for _, f := range l.Families() {
		found = family(f).judgeElection(family(f).judge(found, views), views)
	}
	open, hanging := openTransactions{Ledger: l, views: views}, map[*Transaction]bool{}
	found = open.judgeGone(found)
	for _, p := range l.partitions {
		views.of(p).doubtForgotten()
		found = p.judgeDisputes(views.of(p).judgeDamage(found), p.disputes)
		found = p.openWindows(views.of(p).judgeElection(views.of(p).judge(found)))
	}
	for _, t := range l.decided {
		before := len(found)
		found = t.judgeElection(t.judge(found, views), views)
		if slices.ContainsFunc(found[before:], func(f audit.Finding) bool { return f.Kind == audit.HangingTransaction }) {
			hanging[t] = true
		}
	}
	found = open.judgeForgotten(found, hanging)
	underway := l.underway()
	for _, pr := range l.producers {
		found = pr.judge(found, underway[pr])
	}
	for _, c := range l.commits {
		if f, lost := c.judge(); lost {
			found = append(found, f)
		} else {
			found = c.judgeElection(found, views)
		}
	}
	return l.summarize(merge(found))
}

// merge orders findings, and joins those over adjacent offsets that say the same.
func merge(found []audit.Finding) []audit.Finding {
	kinds := audit.Kinds()
	byKind := func(a, b audit.Kind) int {
		if a == b {
			return 0
		}
		return cmp.Compare(slices.Index(kinds, a), slices.Index(kinds, b))
	}
	byPlace := func(a, b audit.Finding) int {
		return cmp.Or(
			byKind(a.Kind, b.Kind),
			cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Group, b.Group),
			cmp.Compare(a.Start, b.Start), cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Client, b.Client),
		)
	}
	slices.SortStableFunc(found, func(a, b audit.Finding) int {
		return cmp.Or(cmp.Compare(a.Client, b.Client), cmp.Compare(a.Cause, b.Cause), byPlace(a, b))
	})
	merged := found[:0]
	for _, f := range found {
		if n := len(merged); n > 0 && continues(merged[n-1], f) {
			merged[n-1].LastOffset = f.LastOffset
			merged[n-1].Count += f.Count
		} else {
			merged = append(merged, f)
		}
	}
	slices.SortStableFunc(merged, byPlace)
	return merged
}

func continues(a, b audit.Finding) bool {
	if a.Offset < 0 || b.Offset != a.LastOffset+1 {
		return false
	}
	b.Offset, b.LastOffset, b.Count = a.Offset, a.LastOffset, a.Count
	return reflect.DeepEqual(a, b)
}

func (l *Ledger) summarize(found []audit.Finding) audit.Report {
	count, listed := map[audit.Kind]int{}, map[audit.Kind]int{}
	findings, dropped := make([]audit.Finding, 0, min(len(found), maxFindings)), slices.Clone(l.dropped)
	kinds, doubts := audit.Kinds(), slices.Clone(l.blindTo)
	for _, kind := range kinds {
		if old := l.unlisted[kind]; old > 0 {
			count[kind] = old
			dropped = append(dropped, fmt.Sprintf("the oldest findings of the kind %s, but not their count", kind))
		}
		if old := l.unlisted[doubtful+kind]; old > 0 {
			doubts = append(doubts, audit.Doubt{Kind: kind, Count: old,
				Why: "the audit has dropped the reasons of its oldest doubts"})
		}
	}
	for _, f := range found {
		if !slices.Contains(kinds, f.Kind) {
			doubts = addDoubt(doubts, f)
			continue
		}
		count[f.Kind] += f.Count
		if listed[f.Kind]++; listed[f.Kind] <= maxFindings {
			findings = append(findings, f)
		} else if listed[f.Kind] == maxFindings+1 {
			dropped = append(dropped, fmt.Sprintf("findings of the kind %s after the first %d, but not their count",
				f.Kind, maxFindings))
		}
	}
	if count[audit.Lost]+count[audit.Truncated]+count[audit.LostCommit] > 0 {
		doubts = append(doubts, l.afterLoss...)
	}
	return audit.Report{
		Acknowledged: l.acknowledged - l.Recounted(), Lost: count[audit.Lost] + count[audit.Mismatched],
		Mismatched: count[audit.Mismatched],
		Duplicated: count[audit.Duplicated], Reordered: count[audit.Reordered],
		Corrupt: count[audit.Corrupt], CorruptCopy: count[audit.CorruptCopy],
		Unavailable: count[audit.Unavailable], SingleCopy: count[audit.SingleCopy],
		Refused: count[audit.Refused], Truncated: count[audit.Truncated], Vanished: count[audit.Vanished],
		Aborted: count[audit.Aborted], PartialTransactions: count[audit.PartialTransaction],
		HangingTransactions: count[audit.HangingTransaction], MisappliedTransactions: count[audit.MisappliedTransaction],
		Skipped: count[audit.Skipped], LostCommits: count[audit.LostCommit], RewoundCommits: count[audit.RewoundCommit],
		Unwritable: count[audit.Unwritable], Unreadable: count[audit.Unreadable], SkippedOutages: count[audit.SkippedOutage],
		Findings: findings, Undecided: doubts, Dropped: dropped,
	}
}

// addDoubt joins those of a partition that have one reason. They come in a row.
func addDoubt(doubts []audit.Doubt, f audit.Finding) []audit.Doubt {
	kind, isPending := strings.CutPrefix(strings.TrimPrefix(string(f.Kind), doubtful), pending)
	for i, d := range slices.Backward(doubts) {
		if d.Topic != f.Topic || d.Partition != f.Partition {
			break
		}
		if d.Kind == audit.Kind(kind) && d.Why == f.Cause {
			doubts[i].Count += f.Count
			return doubts
		}
	}
	return append(doubts, audit.Doubt{Kind: audit.Kind(kind), Topic: f.Topic, Partition: f.Partition, Count: f.Count,
		Why: f.Cause, Pending: isPending})
}
