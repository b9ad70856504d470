package ledger

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/clock"
)

// window is an outage that has not ended, if it has causes.
type window struct {
	causes        []string
	start, hidden clock.Time
}

// AnyOutage reports whether some partition is unwritable now.
func (l *Ledger) AnyOutage() bool { return l.outages > 0 }

// SetOutage says why the partition takes no writes and serves no reads from now on, or "" if it does.
func (p *Partition) SetOutage(unwritable, unreadable string) {
	if was, is := p.unwritable.causes != nil, unwritable != ""; is && !was {
		p.ledger.outages++
	} else if was && !is {
		p.ledger.outages--
	}
	p.setWindow(&p.unwritable, audit.Unwritable, unwritable)
	p.setWindow(&p.unreadable, audit.Unreadable, unreadable)
}

func (p *Partition) setWindow(w *window, kind audit.Kind, cause string) {
	switch c := p.ledger.Cluster; {
	case cause == "":
		p.ledger.settle(p.describe(w, kind, false)...)
		*w = window{}
	case w.causes == nil:
		*w = window{[]string{cause}, c.Now(), c.Hidden()}
	case !slices.Contains(w.causes, cause):
		w.causes = append(w.causes, cause)
	}
}

func (p *Partition) openWindows(found []audit.Finding) []audit.Finding {
	found = append(found, p.describe(&p.unwritable, audit.Unwritable, true)...)
	return append(found, p.describe(&p.unreadable, audit.Unreadable, true)...)
}

func (p *Partition) describe(w *window, kind audit.Kind, ongoing bool) []audit.Finding {
	c := p.ledger.Cluster
	if w.causes == nil || c.Now() == w.start && !ongoing {
		return nil
	}
	f := audit.Finding{
		Kind: kind, Topic: p.topic, Partition: p.key.Index, Count: 1, Offset: -1, LastOffset: -1,
		Cause: strings.Join(w.causes, "; then "), Start: w.start, Duration: c.Now() - w.start, Ongoing: ongoing,
	}
	hidden := c.Hidden() - w.hidden
	if kind != audit.Unwritable || hidden == 0 {
		return []audit.Finding{f}
	}
	skipped := f
	skipped.Kind = audit.SkippedOutage
	skipped.Cause = fmt.Sprintf("%v of this outage were skipped, so real clients spent none of their retries and timeouts on that", hidden.Round(time.Millisecond))
	return []audit.Finding{f, skipped}
}
