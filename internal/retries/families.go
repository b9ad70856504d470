package retries

import (
	"maps"
	"slices"
)

// Family is the accounts that are, or may be, of one record. Any of its copies can excuse another.
type Family struct {
	Records []*Record
	Copies  []Copy // each place once
}

// possibleCopies returns its own, and those of the records that it may be.
func (r *Record) possibleCopies() []Copy {
	copies := slices.Clip(r.Copies)
	for _, other := range r.Alike {
		copies = append(copies, other.Copies...)
	}
	return copies
}

// Families joins the retried records that have a possible copy in common.
func (rg *Recogniser) Families() (all []Family) {
	claims, seen := map[Place][]*Record{}, map[*Record]bool{}
	for _, r := range rg.retried {
		for _, c := range r.possibleCopies() {
			claims[c.Place] = append(claims[c.Place], r)
		}
	}
	for _, r := range rg.retried {
		var f Family
		for next := []*Record{r}; len(next) > 0; next = next[1:] {
			if seen[next[0]] {
				continue
			}
			seen[next[0]], f.Records = true, append(f.Records, next[0])
			for _, c := range next[0].possibleCopies() {
				if others := claims[c.Place]; others != nil {
					next, f.Copies, claims[c.Place] = append(next, others...), append(f.Copies, c), nil
				}
			}
		}
		if f.Records != nil {
			all = append(all, f)
		}
	}
	return all
}

// Conclude forgets the families for which over reports true.
func (rg *Recogniser) Conclude(over func(Family) bool) {
	for _, f := range rg.Families() {
		if over(f) {
			for _, r := range f.Records {
				r.listed, r.Copies, r.Alike = false, nil, nil
			}
		}
	}
	rg.retried = slices.DeleteFunc(rg.retried, func(r *Record) bool { return !r.listed })
}

// Copies returns the places of all that were retried, and of what they may be.
func (rg *Recogniser) Copies() []Place { return placesOf(nil, rg.retried) }

// Unfinished returns the places of the records that the producer may still send again.
func (pr *Producer) Unfinished() []Place {
	var places []Place
	for _, k := range pr.kin {
		places = placesOf(places, k.awaiting)
	}
	writes := slices.Concat(pr.waiting, pr.answered[:])
	for _, w := range pr.waiting {
		writes = append(writes, w.overtakers...)
	}
	if t := pr.trouble; t != nil {
		for _, kept := range slices.AppendSeq(slices.Collect(maps.Values(t.byChecksum)), maps.Values(t.byDigest)) {
			writes = append(writes, &kept.write)
		}
	}
	for _, w := range writes {
		if w != nil {
			places = placesOf(append(places, w.place), slices.Concat(w.retried, w.own))
		}
	}
	return places
}

func placesOf(places []Place, records []*Record) []Place {
	for _, r := range records {
		if r != nil {
			for _, c := range r.possibleCopies() {
				places = append(places, c.Place)
			}
		}
	}
	return places
}

// ForgetRetries drops every retried record. The producers must be dropped with them.
func (rg *Recogniser) ForgetRetries() {
	rg.Conclude(func(Family) bool { return true })
	rg.kin, rg.recounted = 0, 0
}
