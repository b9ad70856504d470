// Package streamsgroup implements streams groups (KIP-1071), as guests of the group coordinator. The broker knows the
// application's topology, and assigns tasks to the application's threads.
package streamsgroup

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
)

// Type is what a coordinator needs to host streams groups.
var Type = &groups.GuestType{
	Decode:   decode,
	NewState: func() any { return newState() },
	New: func(seat *groups.Seat) groups.Guest {
		return &group{seat: seat, sessions: map[string]*groups.Session{}}
	},
}

// The names of the protocol and of its one assignor.
const protocolName, assignorName = "streams", "sticky"

// group is one streams group. Its state changes only when a draft is stored. While the coordinator serves, sessions
// has exactly the members.
type group struct {
	seat     *groups.Seat
	sessions map[string]*groups.Session
	memory
	// gathering is the initial delay, during which nothing is assigned.
	gathering *clock.Timer
	// assignedAt is the client time at which it last computed a target.
	assignedAt clock.Time
}

var _ groups.ConsumingGuest = (*group)(nil)

// memory is what Kafka does not store, so that a new coordinator lacks it.
type memory struct {
	// plan is that of the last heartbeat, or nil.
	plan *plan
	// shutdownBy is the member that has asked all to shut down, or "".
	shutdownBy    string
	endpointEpoch int32
	positions     map[string]positions
}

// positions are those in its tasks' changelogs that a member last reported.
type positions struct{ offsets, endOffsets []kmsg.TaskOffset }

// state returns the group as of the end of the log, or nil before its first record.
func (g *group) state() *state {
	s, _ := g.seat.Latest().(*state)
	return s
}

func (g *group) setting(name string) config.Value { return g.seat.Host().GroupSetting(g.seat.ID, name) }

func (g *group) IsEmpty() bool { return g.state().Size() == 0 }
func (g *group) Expires() bool { return true }

func (g *group) Summary() groups.Summary {
	s := g.state()
	summary := groups.Summary{
		ID: g.seat.ID, Type: protocolName, State: s.name(), ProtocolType: protocolName, Protocol: assignorName,
		Generation: s.version.epoch,
	}
	for _, id := range s.Members() {
		p := s.profiles.Get(id)
		m := groups.MemberSummary{ID: id, ClientID: p.clientID, Host: p.host}
		if p.instanceID != nil {
			m.InstanceID = *p.instanceID
		}
		partitions := s.topology.partitionsOf(s.holdings.Get(id).held().active, g.seat.Image())
		for _, topic := range slices.Sorted(maps.Keys(partitions)) {
			for _, index := range partitions[topic] {
				m.Assigned = append(m.Assigned, groups.Partition{Topic: topic, Index: index})
			}
		}
		summary.Members = append(summary.Members, m)
	}
	if s.Size() > 0 {
		summary.Subscribed = slices.Sorted(maps.Keys(s.topology.readers()))
	}
	return summary
}

// Tombstones is for an empty group.
func (g *group) Tombstones() (records []groups.GuestRecord) {
	for _, kind := range []int16{targetVersionKey, topologyKey, versionKey} {
		records = append(records, record{kind: kind, group: g.seat.ID})
	}
	return records
}

func (g *group) Rebalance(why string) {
	d := g.draft()
	d.raiseEpoch(d.version, why)
	d.store()
}

func (g *group) Evict(why string, chosen func(id string, connected bool) bool) {
	spared := func(id string) bool { return !chosen(id, g.sessions[id].IsConnected()) }
	g.remove(why, slices.DeleteFunc(g.state().Members(), spared)...)
}

func (g *group) remove(why string, members ...string) (refusal int16) {
	if len(members) == 0 {
		return code.None
	}
	d := g.draft()
	for _, id := range members {
		d.note("loses " + id + ": " + why)
		d.removeMember(id)
	}
	if d.raiseEpoch(d.version, "a member was removed"); d.Size() == 0 {
		d.put(targetVersionKey, "", &targetVersion{epoch: d.version.epoch}) // the next to join need not wait
	}
	return d.store()
}

func (g *group) Activate() {
	for _, id := range g.state().Members() {
		g.follow(id)
	}
}

// follow gives a session to a member that has come, or ends that of one that has gone.
func (g *group) follow(id string) {
	switch p, stays := g.state().profiles.Lookup(id); {
	case stays && g.sessions[id] == nil:
		g.sessions[id] = g.seat.NewSession(p.host)
		g.renewSession(id)
		g.watchRevocation(id)
	case !stays && g.sessions[id] != nil:
		g.sessions[id].End()
		delete(g.sessions, id)
		delete(g.positions, id)
	}
}

func (g *group) Close() {
	for _, session := range g.sessions {
		session.End()
	}
	clear(g.sessions)
	g.gathering.Stop()
}

func (g *group) renewSession(id string) {
	g.sessions[id].Renew(g.setting("streams.session.timeout.ms").Millis(), func() {
		g.remove("its session timed out", id)
	})
}

// watchRevocation follows a change of a member's holding.
func (g *group) watchRevocation(id string) {
	s := g.state()
	if h := s.holdings.Get(id); h.progress != revoking || h.epoch == awayEpoch {
		g.sessions[id].ClearDeadline()
		return
	}
	g.sessions[id].SetDeadline(clock.Millis(s.profiles.Get(id).rebalanceMillis), func() {
		g.remove("it did not give up its tasks within the rebalance timeout", id)
	})
}

// gather puts off the first assignment of a group that was empty, so that latecomers share in it.
func (g *group) gather() {
	env := g.seat.Environment()
	g.gathering = env.ClusterTime.After(env.Scope, g.setting("streams.initial.rebalance.delay.ms").Millis(), func() {
		g.gathering = nil
		if d := g.draft(); d.Size() > 0 && g.plan != nil {
			d.retarget(g.plan, groups.Caller{})
			d.store()
		}
	})
}
