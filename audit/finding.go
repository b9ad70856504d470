package audit

import (
	"fmt"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/trace"
)

// Kind says what was found. Its text is also the JSON name of its count in a Report.
type Kind string

// The kinds of findings.
const (
	// Lost records were acknowledged, and the partition's elected leader lacks them, or they were
	// committed in a transaction and end with an abort marker.
	Lost Kind = "lost"
	// Mismatched records were acknowledged as repeats of stored ones, from which they differ.
	Mismatched Kind = "mismatched"
	// Corrupt records are in a batch that fails its checksum on the leader, or on every replica that has it.
	Corrupt Kind = "corrupt"
	// PartialTransaction is a transaction of which one part took effect while another is gone, aborted or left hanging.
	PartialTransaction Kind = "partial_transactions"
	// HangingTransaction has ended, but stays open in a partition, where read_committed consumers wait for it.
	HangingTransaction Kind = "hanging_transactions"
	// MisappliedTransaction was committed against its producer's will, or ended by a request that was meant for another.
	MisappliedTransaction Kind = "misapplied_transactions"
	// Duplicated records are further copies that retries left in the log.
	Duplicated Kind = "duplicated"
	// Reordered records are stored behind one that their producer sent later.
	Reordered Kind = "reordered"
	// Vanished records were read by a consumer, and the elected leader lacks them.
	Vanished Kind = "vanished"
	// LostCommit is an acknowledged commit that the group's coordinator lacks.
	LostCommit Kind = "lost_commits"
	// RewoundCommit is a commit below the group's previous one.
	RewoundCommit Kind = "rewound_commits"
	// Redelivered records were handed out by a share group after their acceptance had been stored.
	Redelivered Kind = "redelivered"
	// Archived records reached a share group's delivery limit. Nobody accepted or rejected them, and they have no dead
	// letter.
	Archived Kind = "archived"
	// Skipped records were passed over by a commit before the group had fetched them, or by a share group's start offset
	// though nobody had accepted or rejected them.
	Skipped Kind = "skipped"
	// Unavailable records were acknowledged and are on some disk, but the partition has no running leader.
	Unavailable Kind = "unavailable"
	// SingleCopy records were acknowledged, and of several replicas only the leader holds them.
	SingleCopy Kind = "single_copy"
	// CorruptCopy records are in a batch that fails its checksum on a replica which does not lead, and is whole on another.
	CorruptCopy Kind = "corrupt_copy"
	// Aborted records were acknowledged in a transaction that was then aborted. They are never lost.
	Aborted Kind = "aborted"
	// Refused records were answered with an error, or not at all. Each attempt counts.
	Refused Kind = "refused"
	// Truncated records were stored but never acknowledged, and the elected leader lacks them.
	Truncated Kind = "truncated"
	// Unwritable is a window in which a partition could take no write with acks=all.
	Unwritable Kind = "unwritable"
	// Unreadable is a window in which a partition had no leader that clients could use.
	Unreadable Kind = "unreadable"
	// SkippedOutage is an unwritable window that real clients did not live through in full.
	SkippedOutage Kind = "skipped_outages"
	// RetryStorm is a client that repeated one request to a broker in a tight loop, without progress. It has no
	// partition.
	RetryStorm Kind = "retry_storms"
)

// Kinds lists every kind, gravest first.
func Kinds() []Kind {
	return []Kind{
		Lost, Mismatched, Corrupt, PartialTransaction, HangingTransaction, MisappliedTransaction, Duplicated, Reordered,
		Vanished, LostCommit, RewoundCommit, Redelivered, Archived, Skipped,
		Unavailable, SingleCopy, CorruptCopy, Aborted, Refused, Truncated, Unwritable, Unreadable, SkippedOutage, RetryStorm,
	}
}

// Finding is one thing that happened to a partition or, for a RetryStorm, that a client did.
// Fields that do not apply to its Kind are zero.
type Finding struct {
	Kind      Kind   `json:"kind"`
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	// Count is what the finding adds to the report's count of its kind.
	Count int `json:"count"`
	// Offset and LastOffset are -1 if the finding is not about records that had offsets.
	Offset     int64 `json:"offset"`
	LastOffset int64 `json:"last_offset"`
	// LeaderEpoch is the epoch in which the records were written. It tells them from others that had the same offsets.
	LeaderEpoch int32 `json:"leader_epoch,omitempty"`

	// Client is the client id of the producer or consumer.
	Client string `json:"client,omitempty"`
	Group  string `json:"group,omitempty"`
	// Acks is "0", "1" or "all".
	Acks string `json:"acks,omitempty"`
	// Replicas are the brokers that hold the records or, if they are gone, that ever held them.
	Replicas []int32 `json:"replicas,omitempty"`
	// Cause tells the event behind the finding.
	Cause string `json:"cause"`
	// SavedBy lists remedies, any one of which would have prevented this. A remedy that takes
	// several changes joins them with " and ".
	SavedBy []string `json:"saved_by,omitempty"`

	// Start and Duration place a window in cluster time. One that is Ongoing has lasted until now.
	Start    time.Duration `json:"start_ns,omitempty"`
	Duration time.Duration `json:"duration_ns,omitempty"`
	Ongoing  bool          `json:"ongoing,omitempty"`
}

// String describes the finding in one line.
func (f Finding) String() string {
	var text strings.Builder
	add := func(applies bool, format string, args ...any) {
		if applies {
			fmt.Fprintf(&text, format, args...)
		}
	}
	window := f.Kind == Unwritable || f.Kind == Unreadable || f.Kind == SkippedOutage || f.Kind == RetryStorm
	add(true, "%s:", f.Kind)
	add(f.Kind != RetryStorm, " %s/%d", f.Topic, f.Partition)
	add(f.Offset >= 0, " %s", trace.Offsets(f.Offset, f.LastOffset+1))
	add(f.Offset < 0 && !window, " count=%d", f.Count)
	add(window, " from %.3fs for %v", f.Start.Seconds(), f.Duration.Round(time.Millisecond))
	add(f.Ongoing, " so far")
	add(f.Group != "", ", group %q", f.Group)
	add(f.Client != "", ", client %q", f.Client)
	add(f.Acks != "", ", acks=%s", f.Acks)
	add(len(f.Replicas) > 0, ", stored on %s", trace.IDs(f.Replicas))
	add(true, ": %s", f.Cause)
	add(len(f.SavedBy) > 0, ". Prevented by %s", strings.Join(f.SavedBy, ", or by "))
	return text.String()
}
