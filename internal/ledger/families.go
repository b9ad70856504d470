package ledger

import (
	"slices"

	"github.com/ksim/ksim/audit"
)

// family is the accounts that are, or may be, of one record. Any of its copies can excuse another.
type family struct {
	records []*record
	copies  []storedCopy // each place once
}

// possibleCopies returns its own, and those of the records that it may be.
func (r *record) possibleCopies() []storedCopy {
	copies := slices.Clip(r.copies)
	for _, other := range r.alike {
		copies = append(copies, other.copies...)
	}
	return copies
}

// families joins the retried records that have a possible copy in common.
func (l *Ledger) families() (all []family) {
	claims, seen := map[place][]*record{}, map[*record]bool{}
	for _, r := range l.retried {
		for _, c := range r.possibleCopies() {
			claims[c.place] = append(claims[c.place], r)
		}
	}
	for _, r := range l.retried {
		var f family
		for next := []*record{r}; len(next) > 0; next = next[1:] {
			if seen[next[0]] {
				continue
			}
			seen[next[0]], f.records = true, append(f.records, next[0])
			for _, c := range next[0].possibleCopies() {
				if others := claims[c.place]; others != nil {
					next, f.copies, claims[c.place] = append(next, others...), append(f.copies, c), nil
				}
			}
		}
		if f.records != nil {
			all = append(all, f)
		}
	}
	return all
}

// judge also sees to it that a record is not lost while a partition keeps a copy, and else lost
// once. A mere likeness is too little to rule out a loss.
func (f family) judge(found []audit.Finding, views views) []audit.Finding {
	var accounted *Partition
	inferred, kept, from := false, 0, len(found)
	for _, r := range f.records {
		found, inferred = r.judge(found, views), inferred || len(r.proofs)+len(r.alike) > 0
	}
	for _, c := range f.copies {
		if v := views.of(c.place.Partition); v.counts(c) {
			accounted, kept = v.Partition, kept+1
		}
	}
	for i := from; i < len(found) && kept > 1 && len(f.records)+len(f.records[0].alike) > 1; i++ {
		if found[i].Kind == audit.Reordered { // what one account takes for the first copy may be a further one
			found[i].Kind, found[i].Cause = doubtful+audit.Reordered, equalRecords
		}
	}
	found = f.doubtAcrossAccounts(found, from, views)
	for _, c := range f.copies {
		v, s := views.of(c.place.Partition), c.place.stretch
		switch acknowledged := len(v.acknowledged.missing(s)) == 0; {
		case v.spares(s):
		case v.Partition == accounted:
			if v.excused.add(s, struct{}{}) > 0 && acknowledged && inferred && len(v.live(s)) > 0 {
				lost := v.finding(audit.Lost, s)
				lost.Client, lost.Cause = f.records[0].client, "acknowledged records are gone, and equal ones were "+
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
	if len(f.records) == 1 {
		return found
	}
	kept, excess := map[*Partition]bool{}, []place{}
	for _, c := range f.copies {
		suspect := slices.ContainsFunc(f.records, func(r *record) bool {
			return r.alike != nil && slices.ContainsFunc(r.copies, func(own storedCopy) bool { return own.place == c.place })
		})
		if v := views.of(c.place.Partition); !suspect && v.counts(c) {
			if kept[v.Partition] {
				excess = append(excess, c.place)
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
		copied.Client, copied.Cause = f.records[0].client, "a record was sent again several times, and the copy that links two others is gone"
		found = append(found, doubt(copied))
	}
	return found
}

// concludeFamilies passes the last verdict on those that are over.
func (l *Ledger) concludeFamilies(views views, over func(family) bool) {
	var found []audit.Finding
	for _, f := range l.families() {
		if over(f) {
			found = f.judge(found, views)
			for _, r := range f.records {
				r.listed, r.copies, r.alike = false, nil, nil
			}
		}
	}
	l.retried = slices.DeleteFunc(l.retried, func(r *record) bool { return !r.listed })
	l.settle(merge(found)...)
}
