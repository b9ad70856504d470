package ledger

import (
	"fmt"
	"slices"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/retries"
)

const equalRecords = "the producer sends equal records, so a retry cannot be told from a new one; give each record an id"

// family is the verdicts on records that are, or may be, one.
type family retries.Family

// judge also sees to it that a record is not lost while a partition keeps a copy, and else lost
// once. A mere likeness is too little to rule out a loss.
func (f family) judge(found []audit.Finding, views views) []audit.Finding {
	var accounted *Partition
	inferred, kept, from := false, 0, len(found)
	for _, r := range f.Records {
		found, inferred = judgeCopies(found, r, views), inferred || r.IsInferred()
	}
	for _, c := range f.Copies {
		if v := views.of(placeOf(c.Place).Partition); v.counts(c) {
			accounted, kept = v.Partition, kept+1
		}
	}
	for i := from; i < len(found) && kept > 1 && len(f.Records)+len(f.Records[0].Alike) > 1; i++ {
		if found[i].Kind == audit.Reordered { // what one account takes for the first copy may be a further one
			found[i].Kind, found[i].Cause = doubtful+audit.Reordered, equalRecords
		}
	}
	found = f.doubtAcrossAccounts(found, from, views)
	for _, c := range f.Copies {
		v, s := views.of(placeOf(c.Place).Partition), placeOf(c.Place).stretch
		switch acknowledged := len(v.acknowledged.missing(s)) == 0; {
		case v.spares(s):
		case v.Partition == accounted:
			if v.excused.add(s, struct{}{}) > 0 && acknowledged && inferred && len(v.live(s)) > 0 {
				lost := v.finding(audit.Lost, s)
				lost.Client, lost.Cause = f.Records[0].Client, "acknowledged records are gone, and equal ones were "+
					"stored around a failure, which may be the same records or others"
				found = append(found, doubt(lost))
			}
		case accounted == nil && acknowledged:
			accounted = v.Partition
		}
	}
	return found
}

// doubtAcrossAccounts finds the further copies that no one account has beside the first, and so are not among
// found[from:]. A suspect's own first copy has had its doubt already.
func (f family) doubtAcrossAccounts(found []audit.Finding, from int, views views) []audit.Finding {
	if len(f.Records) == 1 {
		return found
	}
	kept, excess := map[*Partition]bool{}, []place{}
	for _, c := range f.Copies {
		suspect := slices.ContainsFunc(f.Records, func(r *retries.Record) bool {
			return r.Alike != nil && slices.ContainsFunc(r.Copies, func(own retries.Copy) bool { return own.Place == c.Place })
		})
		if v := views.of(placeOf(c.Place).Partition); !suspect && v.counts(c) {
			if kept[v.Partition] {
				excess = append(excess, placeOf(c.Place))
			}
			kept[v.Partition] = true
		}
	}
	for _, told := range found[from:] {
		if len(excess) > 0 && (told.Kind == audit.Duplicated || told.Kind == doubtful+audit.Duplicated) {
			excess = excess[1:]
		}
	}
	for _, further := range excess {
		copied := further.finding(audit.Duplicated, further.stretch)
		copied.Client, copied.Cause = f.Records[0].Client,
			"a record was sent again several times, and the copy that links two others is gone"
		found = append(found, doubt(copied))
	}
	return found
}

// concludeFamilies passes the last verdict on those that are over.
func (l *Ledger) concludeFamilies(views views, over func(family) bool) {
	var found []audit.Finding
	l.Conclude(func(f retries.Family) bool {
		isOver := over(family(f))
		if isOver {
			found = family(f).judge(found, views)
		}
		return isOver
	})
	l.settle(merge(found)...)
}

// judgeCopies finds the copies of a record that are too many or out of order.
func judgeCopies(found []audit.Finding, r *retries.Record, views views) []audit.Finding {
	var first place
	for _, c := range r.Copies {
		at := placeOf(c.Place)
		switch v := views.of(at.Partition); {
		case !v.counts(c):
		case first.Partition == at.Partition:
			found = append(found, duplicated(r, at, first))
			if !r.IsCertain() { // if it is no copy, it may be the late first attempt
				found = append(found, reordered(r, c))
			}
		default:
			if first = at; c.Overtaken != retries.No {
				found = append(found, reordered(r, c))
			}
		}
	}
	return found
}

func duplicated(r *retries.Record, further, first place) audit.Finding {
	f := further.finding(audit.Duplicated, further.stretch)
	if f.Client, f.Cause = r.Client, equalRecords; !r.IsCertain() {
		return doubt(f)
	}
	f.Cause = fmt.Sprintf("a write that was stored was sent again after a failure; the first copy's offset is lower by %d", further.first-first.first)
	if !r.IsIdempotent() {
		f.SavedBy = []string{"enable.idempotence=true"}
	}
	return f
}

func reordered(r *retries.Record, c retries.Copy) audit.Finding {
	at := placeOf(c.Place)
	f := at.finding(audit.Reordered, at.stretch)
	f.Client = r.Client
	switch {
	case c.Overtaken == retries.Perhaps && !c.BehindGuess:
		f.Cause = "records that were sent later were stored before a retry, on a connection that may be another producer's; give each producer a client id of its own"
	case !r.IsCertain() || c.BehindGuess:
		f.Cause = equalRecords
	default:
		f.Cause = fmt.Sprintf("the first attempt failed, and offset %d, which was sent later, was stored before the retry",
			c.Behind.First)
		return f
	}
	return doubt(f)
}
