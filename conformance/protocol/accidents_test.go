package protocol

import (
	"slices"
	"strings"
	"testing"

	"github.com/ksim/ksim/conformance/internal/observe"
)

// accident is something that Kafka does by mishap, that no real client can rely on, and that ksim does not copy.
type accident struct {
	Case string
	// from is the label of the first answer that may differ. Those before it are compared as usual.
	from string
	// answer is a part of what ksim must say there instead.
	answer string
	// Request, Kafka and Ksim describe it in the manual.
	Request, Kafka, Ksim string
}

var accidents = []accident{
	{"found/null-records", "Produce v9 #3", "ErrorCode:UNKNOWN_SERVER_ERROR",
		"A Produce whose records are null", "No answer", "UNKNOWN_SERVER_ERROR"},
	{"found/settings-replaced-twice", "AlterConfigs v1", "ErrorCode:INVALID_REQUEST",
		"An AlterConfigs that names a resource twice", "No answer", "INVALID_REQUEST"},
	{"found/unknown-resource-types-are-one", "AlterConfigs v1", "ErrorCode:INVALID_REQUEST",
		"An AlterConfigs with two unknown types of resource under one name", "No answer", "INVALID_REQUEST"},
	{"found/marker-for-no-or-the-same-partition", "WriteTxnMarkers v1 #3", "Partitions:[{}]",
		"A WriteTxnMarkers that names a partition twice", "No answer", "One result for the partition"},
	{"found/parked-fetch-without-topic-id", "Fetch v13", "ErrorCode:UNKNOWN_SERVER_ERROR",
		"A Fetch that waits, and lists a topic without an id",
		"No answer. If a topic's deletion wakes it, the broker drops the rest of that change of metadata", "UNKNOWN_SERVER_ERROR"},
	{"found/no-such-operation-on-a-setting", "IncrementalAlterConfigs v0 #2", "ErrorCode:UNKNOWN_SERVER_ERROR",
		"An unknown operation on one setting, and an invalid one on another",
		"The error of the one that comes first in a hash table", "UNKNOWN_SERVER_ERROR, as for the unknown one alone"},
	{"found/spaces-around-min-isr", "ElectLeaders v2", "Partitions:[{}]",
		"An election or a reassignment in a topic whose `min.insync.replicas` has spaces around it", "UNKNOWN_SERVER_ERROR", "It works"},
	{"found/new-partitions-follow-the-third", "CreatePartitions v0", `[{Topic:"$t"}]`,
		"New partitions for a topic whose partitions differ in their number of replicas",
		"They need as many replicas as the partition that comes first in a hash table", "As many as partition 0"},
	{"streams-group/found-first-heartbeat-is-forgotten", "StreamsGroupDescribe v1 #2", "NumPartitions:2",
		"A StreamsGroupDescribe after a new group's second heartbeat, if that stored nothing",
		"The partition counts of internal topics show only after the coordinator's next write", "They show at once"},
	{"found/leader-after-a-downgrade-of-abc", "JoinGroup v9 #4", `LeaderID:"a"`,
		"The last KIP-848 member of a group gives way to classic ones",
		"The member that comes first in a hash table leads", "The oldest member leads"},
	{"found/tied-vote", "JoinGroup v3 #2", `Protocol:"sticky"`,
		"A classic group's vote on its protocol is tied",
		"The protocol that comes first in a hash table wins, and Kafka 3 has another table than Kafka 4",
		"The name that sorts last wins. Kafka 4 agrees for the usual assignors, except that it puts `range` before `roundrobin`"},
}

// accidentIn returns nil if a case meets none.
func accidentIn(name string) *accident {
	if i := slices.IndexFunc(accidents, func(a accident) bool { return a.Case == name }); i >= 0 {
		return &accidents[i]
	}
	return nil
}

// isMetIn reports whether a recording shows the accident, which some older releases do not have.
func (a *accident) isMetIn(kafka []observe.Answer) bool {
	if a == nil {
		return false
	}
	text, asked := byLabel(kafka)[a.from]
	return asked && !strings.Contains(text, a.answer)
}

// allow checks ksim's own answer, and leaves of both lists what came before it.
func (a *accident) allow(t *testing.T, kafka, ksim []observe.Answer) (_, _ []observe.Answer) {
	if !a.isMetIn(kafka) {
		return kafka, ksim
	}
	if own := byLabel(ksim)[a.from]; !strings.Contains(own, a.answer) {
		t.Fatalf("ksim answers %s with %q, which lacks %q", a.from, own, a.answer)
	}
	earlier := ksim[:slices.IndexFunc(ksim, func(answer observe.Answer) bool { return answer.Label == a.from })]
	compared := byLabel(earlier)
	return slices.DeleteFunc(slices.Clone(kafka), func(answer observe.Answer) bool { return compared[answer.Label] == "" }), earlier
}
