// Package audit holds the verdict on what a run did to the clients' data, as plain values. Get one
// from broker.Cluster.Audit.
package audit

import (
	"fmt"
	"slices"
	"strings"
)

// Report is the audit at one instant. Each count adds up the findings of the Kind with its name.
type Report struct {
	// Acknowledged counts the records that a producer was told are stored, or sent with acks=0.
	Acknowledged int `json:"acknowledged"`
	// Lost includes Mismatched, since those records were never stored.
	Lost        int `json:"lost"`
	Mismatched  int `json:"mismatched"`
	Corrupt     int `json:"corrupt"`
	Duplicated  int `json:"duplicated"`
	Reordered   int `json:"reordered"`
	Unavailable int `json:"unavailable"`
	SingleCopy  int `json:"single_copy"`
	CorruptCopy int `json:"corrupt_copy"`
	Aborted     int `json:"aborted"`
	Refused     int `json:"refused"`
	Truncated   int `json:"truncated"`
	Vanished    int `json:"vanished"`
	Skipped     int `json:"skipped"`
	Redelivered int `json:"redelivered"`
	Archived    int `json:"archived"`

	// These count transactions.
	PartialTransactions    int `json:"partial_transactions"`
	HangingTransactions    int `json:"hanging_transactions"`
	MisappliedTransactions int `json:"misapplied_transactions"`

	// These count commits.
	LostCommits    int `json:"lost_commits"`
	RewoundCommits int `json:"rewound_commits"`

	// These count windows of time.
	Unwritable     int `json:"unwritable"`
	Unreadable     int `json:"unreadable"`
	SkippedOutages int `json:"skipped_outages"`

	// RetryStorms counts once for each client id, API and broker.
	RetryStorms int `json:"retry_storms"`

	// Findings is never nil. It is ordered by kind as in Kinds, then by partition and offset or time.
	Findings []Finding `json:"findings"`
	// Undecided lists the counts that may be too low. [Report.Err] takes them into account.
	Undecided []Doubt `json:"undecided,omitempty"`
	// Dropped says what detail the audit gave up to stay within its limits, if any.
	Dropped []string `json:"dropped,omitempty"`
}

// Count returns the count that belongs to a kind, or 0 if it is not one of Kinds.
func (r Report) Count(kind Kind) int {
	switch kind {
	case Lost:
		return r.Lost
	case Mismatched:
		return r.Mismatched
	case Corrupt:
		return r.Corrupt
	case CorruptCopy:
		return r.CorruptCopy
	case Duplicated:
		return r.Duplicated
	case Reordered:
		return r.Reordered
	case Unavailable:
		return r.Unavailable
	case SingleCopy:
		return r.SingleCopy
	case Refused:
		return r.Refused
	case Truncated:
		return r.Truncated
	case Vanished:
		return r.Vanished
	case Skipped:
		return r.Skipped
	case Redelivered:
		return r.Redelivered
	case Archived:
		return r.Archived
	case LostCommit:
		return r.LostCommits
	case RewoundCommit:
		return r.RewoundCommits
	case Aborted:
		return r.Aborted
	case PartialTransaction:
		return r.PartialTransactions
	case HangingTransaction:
		return r.HangingTransactions
	case MisappliedTransaction:
		return r.MisappliedTransactions
	case Unwritable:
		return r.Unwritable
	case Unreadable:
		return r.Unreadable
	case SkippedOutage:
		return r.SkippedOutages
	case RetryStorm:
		return r.RetryStorms
	}
	return 0
}

// String gives a line of counts, and a line for each finding and doubt.
func (r Report) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "acknowledged=%d", r.Acknowledged)
	for _, kind := range Kinds() {
		switch count := r.Count(kind); {
		case count == 0 && slices.ContainsFunc(r.Undecided, func(d Doubt) bool { return d.Kind == kind }):
			fmt.Fprintf(&text, " %s=undecided", kind)
		case count > 0 || kind == Lost || kind == Duplicated:
			fmt.Fprintf(&text, " %s=%d", kind, count)
		}
	}
	for _, f := range r.Findings {
		text.WriteString("\n" + f.String())
	}
	for _, d := range r.Undecided {
		text.WriteString("\n" + d.String())
	}
	for _, what := range r.Dropped {
		text.WriteString("\nthe audit has dropped " + what)
	}
	return text.String()
}
