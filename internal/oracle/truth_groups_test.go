package oracle

import (
	"slices"

	"github.com/ksim/ksim/audit"
)

// reading is an entry, and the client id or group that read it or should have.
type reading struct {
	reader string
	entry
}

// judgeFetches counts for each client id the records that it got, and that are gone.
func (v verdict) judgeFetches() {
	asked := map[reading]bool{}
	for _, f := range v.fetches {
		if r := (reading{f.client, f.entry}); !v.fates[f.entry].kept {
			asked[r] = asked[r] || f.asked
		}
	}
	for r, asked := range asked {
		v.add(audit.Vanished, asked && v.fates[r.entry].gone() && !r.IsTransactional(), true)
	}
}

// judgeSkips counts for each group the records that its commits passed before it had fetched them.
func (v verdict) judgeSkips() {
	skips := map[reading]bool{}
	for _, c := range v.commits {
		fetched, perhapsFetched := map[entry]bool{}, map[entry]bool{}
		for _, f := range v.fetches {
			// A client that commits for a group without joining it may have read for that group.
			forCommitter := v.disguised && !c.byMember && f.group == "" && f.client == c.client
			perhapsFetched[f.entry] = perhapsFetched[f.entry] || f.group == c.group || forCommitter
			fetched[f.entry] = fetched[f.entry] || f.group == c.group && f.asked && f.tick < c.sent
		}
		for _, e := range v.logsOf(c.partition).everStored() {
			if e.offset < c.offset && !e.IsControl() && !fetched[e] {
				s, r := v.fates[e], reading{c.group, e}
				skips[r] = skips[r] || !v.messageAt(e).isForgotten() && c.confirmed() && slices.Contains(c.held, e) && !perhapsFetched[e] && s.kept && !v.logsOf(c.partition).deleted[e] && (!e.IsTransactional() || s.ending == commitMarker)
			}
		}
	}
	for _, surely := range skips {
		v.add(audit.Skipped, surely, true)
	}
}

// confirmed reports whether its client was told that it took effect.
func (c *commit) confirmed() bool {
	return c.accepted > 0 && (c.transaction == nil || c.transaction.toldCommitted)
}

// judgeCommits compares each group's commits on a partition with each other, and with its offset now.
func (v verdict) judgeCommits() {
	type cursor struct {
		group string
		partition
	}
	byCursor := map[cursor][]*commit{}
	for _, c := range v.commits {
		byCursor[cursor{c.group, c.partition}] = append(byCursor[cursor{c.group, c.partition}], c)
	}
	for at, commits := range byCursor {
		inTurn := true // each so far was answered before the next was sent
		for i, c := range commits {
			inTurn = inTurn && c.confirmed() && c.transaction == nil && (i == 0 || commits[i-1].accepted < c.sent)
			below := func(other *commit) bool { return c.offset < other.offset }
			v.add(audit.RewoundCommit, inTurn && !v.offsetsHarmed && i > 0 && below(commits[i-1]), slices.ContainsFunc(commits, below))
			now, _ := v.GroupOffset(at.group, at.topic, at.index) // an error leaves no commit confirmed
			missing := inTurn && i == len(commits)-1 && now.Committed != c.offset
			v.add(audit.LostCommit, missing, v.offsetsHarmed)
		}
	}
}
