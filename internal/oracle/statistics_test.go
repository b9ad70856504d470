package oracle

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/ksim/ksim/audit"
)

// statistics tell how much an agreement is worth. All counts are of scripts.
type statistics struct {
	scripts, unique, equal, leaderless, undecidedEarly int
	kinds                                              map[audit.Kind]kindStatistics
}

type kindStatistics struct{ occurred, open, doubtedUnique, doubtedEqual, absent, doubtedInVain int }

func (st *statistics) add(s script, o outcome) {
	if st.scripts++; st.kinds == nil {
		st.kinds = map[audit.Kind]kindStatistics{}
	}
	early := claim(o.early, audit.Lost)
	count(&st.undecidedEarly, early.least < early.most)
	if count(&st.leaderless, !o.led); !o.led {
		return
	}
	count(&st.equal, s.equal && o.disguised)
	count(&st.unique, !s.equal && o.disguised)
	for _, kind := range judged {
		k, is, said := st.kinds[kind], o.truth[kind], claim(o.last, kind)
		count(&k.occurred, is.least > 0)
		count(&k.open, is.least < is.most)
		count(&k.doubtedUnique, said.least < said.most && !s.equal)
		count(&k.doubtedEqual, said.least < said.most && s.equal)
		count(&k.absent, is.most == 0)
		count(&k.doubtedInVain, is.most == 0 && said.most > 0)
		st.kinds[kind] = k
	}
}

func (st *statistics) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d scripts: %d end without a leader, of the rest, %d are disguised with unique payloads and %d with equal ones; in %d, lost is undecided before heal\n",
		st.scripts, st.leaderless, st.unique, st.equal, st.undecidedEarly)
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\toccurs\toracle has a range\taudit undecided, unique payloads\tequal payloads")
	for _, kind := range judged {
		k := st.kinds[kind]
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\n", kind, k.occurred, k.open, k.doubtedUnique, k.doubtedEqual)
	}
	table.Flush()
	return text.String()
}
