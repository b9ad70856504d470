package service

import (
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/outputs"
)

// Outcome is how a script's service fared.
type Outcome struct {
	// Finding is nil unless check-service failed.
	Finding *Finding
	// Strikes has the first request of each catch, or "" where none came.
	Strikes []string
	// HeldAtSIGTERM says that a request was caught already at the last terminate-service.
	HeldAtSIGTERM bool
	// Outputs are the records of every topic that it wrote, and the effects.
	Inputs, Outputs []outputs.Record
	// NoCommits are the inputs that a group reads and never commits.
	NoCommits []string
	Log       []string
	Conduct
}

// Point is a kind of request. Only a Produce has a topic.
type Point struct {
	API   kmsg.Key
	Topic string
}

// Conduct is how a service behaves, as far as that tells where to strike and how long to wait.
type Conduct struct {
	// Requests counts each kind, by how many inputs had been fed.
	Requests map[Point]map[int]int
	// Written and Read are topics. Unknown are those that it asked for in vain.
	Written       []Topic
	Read, Unknown []string
	// UsesRegistry says that the schema registry has had a request.
	UsesRegistry bool
	// Crashes counts the processes that failed of their own accord.
	Crashes int
	// LateCommits counts those for work in hand that moved a commit back on a partition which was lost meanwhile.
	LateCommits int
	// StartUp is the time until its first request, and 0 if there was none.
	StartUp time.Duration
	// CPU is how long its processes were on a core, and 0 where the system does not tell.
	CPU time.Duration
	// Latency is the longest that a write has followed an input, or the write before it.
	Latency time.Duration
	// Linger is the least that the first write has followed a wave of inputs, so a cold start adds nothing.
	Linger time.Duration
	// CommitDelay is the longest that an input waited for its commit, and FirstCommit how long after its
	// first Fetch that came. CommitsAtStop says that one waited until SIGTERM.
	CommitDelay, FirstCommit time.Duration
	CommitsAtStop            bool
}

// Topic is one that a service writes.
type Topic struct {
	Name     string
	Replicas int
	// Unclean says that a replica which is out of sync may become its leader. Trimmed says that the service deletes
	// from it.
	Unclean, Trimmed bool
	// Idempotent says that its writes have sequence numbers, and Hasty that some do not wait for followers.
	Idempotent, Hasty bool
}

func (h *Harness) conduct(c *core.Cluster) Conduct {
	past := &h.history
	conduct := Conduct{Requests: past.requests, Read: slices.Sorted(maps.Keys(past.read)), Unknown: h.unknownTopics(c),
		Latency: h.latency(), Linger: h.linger()}
	requests, _ := c.RegistryRequests()
	conduct.UsesRegistry = requests > 0
	conduct.CPU, conduct.LateCommits = h.watch.cpu, past.lateCommits
	for _, name := range slices.Sorted(maps.Keys(past.written)) {
		if topic := c.Metadata().Topic(name); topic != nil {
			const unclean = "unclean.leader.election.enable"
			own, set := topic.Config[unclean]
			allowed := set && config.Value(own).Bool() ||
				!set && c.Accepts(c.BrokerIDs()[0]) && c.BrokerSetting(c.BrokerIDs()[0], unclean).Bool()
			idempotent := slices.ContainsFunc(past.exchanges, func(e *exchange) bool {
				return e.idempotent && slices.Contains(e.topics, name)
			})
			hasty := slices.ContainsFunc(past.exchanges, func(e *exchange) bool {
				return e.acks >= 0 && slices.Contains(e.topics, name)
			})
			conduct.Written = append(conduct.Written,
				Topic{name, len(topic.Partitions[0].Replicas), allowed, past.trimmed[name], idempotent, hasty})
		}
	}
	for _, p := range past.processes {
		if !p.killed && p.terminated.IsZero() && !p.status.Success() {
			conduct.Crashes++
		}
		if conduct.StartUp == 0 && !p.connected.IsZero() {
			conduct.StartUp = p.connected.Sub(p.began)
		}
	}
	for i, in := range h.inputs[:h.fed] {
		commit := h.firstCommitOf(in)
		if commit == nil {
			continue
		}
		at := commit.tookEffect()
		if stop := commit.process.terminated; !stop.IsZero() && at.After(stop) {
			conduct.CommitsAtStop = true
		}
		if conduct.CommitDelay = max(conduct.CommitDelay, at.Sub(in.fedAt)); i == 0 {
			conduct.FirstCommit = at.Sub(in.fedAt)
		}
	}
	return conduct
}

func (h *Harness) latency() (longest time.Duration) {
	var last time.Time
	fed := 0
	for _, e := range h.history.exchanges {
		if stop := e.process.terminated; e.api != kmsg.Produce || !stop.IsZero() && e.sent.After(stop) {
			continue
		}
		if h.watch.novelty.prompted && len(e.records) > 0 && len(h.inputIndex().Shared(e.records[0])) == 0 {
			continue
		}
		for ; fed < h.fed && h.inputs[fed].fedAt.Before(e.sent); fed++ {
			last = h.inputs[fed].fedAt
		}
		if !last.IsZero() {
			longest = max(longest, e.sent.Sub(last))
		}
		last = e.sent
	}
	return longest
}

func (h *Harness) linger() time.Duration {
	var delays []time.Duration
	fed := 0
	for _, e := range h.history.exchanges {
		before := fed
		for e.api == kmsg.Produce && fed < h.fed && h.inputs[fed].fedAt.Before(e.sent) {
			fed++
		}
		if fed > before {
			delays = append(delays, e.sent.Sub(h.inputs[before].fedAt))
		}
	}
	if len(delays) == 0 {
		return 0
	}
	return slices.Min(delays)
}

// firstCommitOf returns the commit that first passed an input, or nil.
func (h *Harness) firstCommitOf(in input) (first *exchange) {
	for _, e := range h.history.exchanges {
		if first != nil && e.sent.After(first.tookEffect()) {
			break
		}
		if at := e.tookEffect(); !at.IsZero() && e.covers(in) && (first == nil || at.Before(first.tookEffect())) {
			first = e
		}
	}
	return first
}
