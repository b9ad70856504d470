package chaos

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Clients tells what there is to disturb among a cluster's clients. It is asked only by the kinds that need it.
type Clients interface {
	// Used reports whether any client has sent a request of an API.
	Used(api kmsg.Key) bool
	// Groups lists those that have members and a coordinator that can act.
	Groups() []Group
	// TxnHomes lists the partitions of the transaction log that have transactional ids and a successor.
	TxnHomes() []Home
	// ShareHomes does so for the share coordinators' topic, and the partitions that share groups read.
	ShareHomes() []Home
}

// Group has its names spelled as words of a step.
type Group struct {
	Name    string
	Members []string
	IsShare bool
	Home
}

// Home is the partition on which a coordinator keeps its state.
type Home struct {
	Partition string
	// Successors are the brokers that could take over from its leader.
	Successors []int32
}

// NeedsClients reports whether a kind does nothing unless the scene has Clients.
func NeedsClients(verb string) bool { return kindOf(verb).ofClients }

// choices is how many variants a kind has that picks from a list of any length.
const choices = 1 << 10

// pickGroup also returns what is left of the variant, for a further choice.
func pickGroup(groups []Group, variant int) (g Group, rest int, ok bool) {
	if len(groups) == 0 {
		return g, 0, false
	}
	return groups[variant%len(groups)], variant / len(groups), true
}

func spellRebalance(s *Scene, _ []int32, variant int) (string, bool) {
	g, _, ok := pickGroup(s.Clients.Groups(), variant)
	return g.Name, ok
}

func spellEvict(s *Scene, _ []int32, variant int) (string, bool) {
	return pickMembers(s.Clients.Groups(), variant)
}

func spellExpireLocks(s *Scene, _ []int32, variant int) (string, bool) {
	return pickMembers(slices.DeleteFunc(s.Clients.Groups(), func(g Group) bool { return !g.IsShare }), variant)
}

// pickMembers takes one member of a group or, as often as each of those, all.
func pickMembers(groups []Group, variant int) (string, bool) {
	g, rest, ok := pickGroup(groups, variant)
	if i := rest % (len(g.Members) + 1); i > 0 {
		return g.Name + " " + g.Members[i-1], ok
	}
	return g.Name, ok
}

func spellMoveCoordinator(s *Scene, _ []int32, variant int) (string, bool) {
	g, rest, ok := pickGroup(s.Clients.Groups(), variant)
	if !ok || len(g.Successors) == 0 {
		return "", false
	}
	return fmt.Sprintf("%s broker=%d", g.Name, g.Successors[rest%len(g.Successors)]), true
}

func spellMoveTxnCoordinator(s *Scene, _ []int32, variant int) (string, bool) {
	return pickSuccessor(s.Clients.TxnHomes(), variant)
}

func spellMoveShareCoordinator(s *Scene, _ []int32, variant int) (string, bool) {
	return pickSuccessor(s.Clients.ShareHomes(), variant)
}

func pickSuccessor(homes []Home, variant int) (string, bool) {
	if len(homes) == 0 {
		return "", false
	}
	home := homes[variant%len(homes)]
	return fmt.Sprintf("%s broker=%d", home.Partition, home.Successors[variant/len(homes)%len(home.Successors)]), true
}

// injectable is an API, and the errors that a healthy cluster can give it for a moment, which clients must retry.
type injectable struct {
	api    kmsg.Key
	name   string
	errors []string
	// ofLeader says that the request goes to a partition's leader, at which the fault is then aimed.
	ofLeader bool
}

var (
	leaderErrors      = []string{"NOT_LEADER_OR_FOLLOWER", "KAFKA_STORAGE_ERROR"}
	coordinatorErrors = []string{"NOT_COORDINATOR", "COORDINATOR_LOAD_IN_PROGRESS"}
)

var injectables = []injectable{
	{kmsg.Produce, "produce", []string{"NOT_LEADER_OR_FOLLOWER", "REQUEST_TIMED_OUT after-apply"}, true},
	{kmsg.Fetch, "fetch", leaderErrors, true},
	{kmsg.ListOffsets, "list-offsets", leaderErrors, true},
	{kmsg.ShareFetch, "share-fetch", nil, true},
	{kmsg.ShareAcknowledge, "share-acknowledge", nil, true},
	{kmsg.Metadata, "metadata", nil, false},
	{kmsg.FindCoordinator, "find-coordinator", []string{"COORDINATOR_NOT_AVAILABLE"}, false},
	{kmsg.JoinGroup, "join-group", coordinatorErrors, false},
	{kmsg.SyncGroup, "sync-group", []string{"NOT_COORDINATOR", "COORDINATOR_NOT_AVAILABLE"}, false},
	{kmsg.Heartbeat, "heartbeat", []string{"NOT_COORDINATOR", "COORDINATOR_NOT_AVAILABLE"}, false},
	{kmsg.ConsumerGroupHeartbeat, "consumer-group-heartbeat", coordinatorErrors, false},
	{kmsg.ShareGroupHeartbeat, "share-group-heartbeat", coordinatorErrors, false},
	{kmsg.StreamsGroupHeartbeat, "streams-group-heartbeat", coordinatorErrors, false},
	{kmsg.OffsetCommit, "offset-commit", coordinatorErrors, false},
	{kmsg.OffsetFetch, "offset-fetch", coordinatorErrors, false},
	{kmsg.InitProducerID, "init-producer-id", []string{"COORDINATOR_LOAD_IN_PROGRESS"}, false},
	{kmsg.AddPartitionsToTxn, "add-partitions-to-txn", coordinatorErrors, false},
	{kmsg.AddOffsetsToTxn, "add-offsets-to-txn", coordinatorErrors, false},
	{kmsg.TxnOffsetCommit, "txn-offset-commit", coordinatorErrors, false},
	{kmsg.EndTxn, "end-txn", coordinatorErrors, false},
}

// injectEffects has a place for each of an API's errors, which are the empty ones.
var injectEffects = []string{"drop=response", "drop=request", "", "", "delay=2s"}

// spellInject takes Produce for a third of the variants. For the others it takes any API that clients have used, as a
// fault on another would most likely never be hit.
func spellInject(s *Scene, ids []int32, variant int) (string, bool) {
	which, choice := variant%len(injectEffects), variant/len(injectEffects)
	in := injectables[0]
	if s.Clients != nil && choice%3 != 0 {
		used := slices.DeleteFunc(slices.Clone(injectables),
			func(in injectable) bool { return !s.Clients.Used(in.api) })
		if len(used) > 0 {
			in = used[choice/3%len(used)]
		}
	}
	effect := injectEffects[which]
	if effect == "" && len(in.errors) > 0 {
		effect = "error=" + in.errors[which%len(in.errors)]
	} else if effect == "" {
		effect = injectEffects[which%2]
	}
	if in.ofLeader {
		effect += fmt.Sprintf(" broker=%d", ids[0])
	}
	return in.name + " " + effect + " count=2", true
}
