package protocol

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/conformance/internal/observe"
)

// addGroup adds a case that has a group of its own.
func addGroup(name string, talk func(*session, group)) {
	add(name, func(s *session) { talk(s, s.group("g")) })
}

func findCoordinator(version int16, kind int8, keys ...string) *kmsg.FindCoordinatorRequest {
	return &kmsg.FindCoordinatorRequest{Version: version, CoordinatorType: kind, CoordinatorKey: keys[0], CoordinatorKeys: keys}
}

func init() {
	add("coordinator/every-version", func(s *session) {
		for _, v := range s.versions(kmsg.FindCoordinator) {
			do(s, 1, findCoordinator(v, observe.Group, s.Name("g")))
			do(s, 2, findCoordinator(v, observe.Transaction, s.Name("x")))
		}
	})
	add("coordinator/follows-the-hash", func(s *session) {
		// The fourth has the lowest hash that Java has.
		do(s, 1, findCoordinator(4, observe.Group, "a", "b", "orders", "polygenelubricants", "grüße", "😀", ""))
	})
	add("coordinator/unknown-kind", func(s *session) {
		do(s, 1, findCoordinator(3, 9, s.Name("g")))
		do(s, 1, findCoordinator(4, 9, s.Name("g")))
	})
}

func init() {
	add("group/membership-at-every-version", func(s *session) {
		for _, v := range s.versions(kmsg.JoinGroup) {
			m := member{group: s.group(fmt.Sprint("g", v)), generation: 1}
			m.id = do(s, m.coordinator, at(v, m.join())).MemberID
			if v >= 4 {
				do(s, m.coordinator, at(v, m.join()))
			}
			do(s, m.coordinator, at(min(v, s.newest(kmsg.SyncGroup)), m.sync(m)))
			do(s, m.coordinator, at(min(v, s.newest(kmsg.Heartbeat)), m.heartbeat()))
			do(s, m.coordinator, at(min(v, s.newest(kmsg.LeaveGroup)), m.leave()))
		}
	})
	addGroup("group/not-the-coordinator", func(s *session, g group) {
		m, elsewhere := member{group: g, id: "m"}, another(g.coordinator)
		do(s, elsewhere, m.join())
		do(s, elsewhere, at(6, m.join()))
		do(s, elsewhere, m.sync())
		do(s, elsewhere, m.heartbeat())
		do(s, elsewhere, m.leave())
		do(s, elsewhere, g.describe())
		do(s, elsewhere, g.delete())
	})
	addGroup("group/unknown-group", func(s *session, g group) {
		m := member{group: g, id: "m", generation: 1}
		do(s, g.coordinator, m.sync())
		do(s, g.coordinator, m.heartbeat())
		do(s, g.coordinator, m.leave())
		do(s, g.coordinator, at(2, m.leave()))
		do(s, g.coordinator, g.delete())
		do(s, g.coordinator, m.join())
	})
	add("group/empty-name", func(s *session) {
		m := member{group: group{coordinator: s.Coordinator(observe.Group, "")}}
		do(s, m.coordinator, m.join())
		do(s, m.coordinator, m.sync())
		do(s, m.coordinator, m.heartbeat())
		do(s, m.coordinator, m.leave())
		do(s, m.coordinator, m.describe())
		do(s, m.coordinator, m.delete())
	})
	addGroup("group/join-refused", func(s *session, g group) {
		for _, change := range []func(*kmsg.JoinGroupRequest){
			func(r *kmsg.JoinGroupRequest) { r.SessionTimeoutMillis = 5999 },
			func(r *kmsg.JoinGroupRequest) { r.SessionTimeoutMillis = 1800_001 },
			func(r *kmsg.JoinGroupRequest) { r.Protocols = nil },
			func(r *kmsg.JoinGroupRequest) { r.ProtocolType = "" },
		} {
			do(s, g.coordinator, with(member{group: g}.join(), change))
		}
	})
	addGroup("group/protocols-must-agree", func(s *session, g group) {
		s.stableMember(g)
		do(s, g.coordinator, with(member{group: g}.join(), func(r *kmsg.JoinGroupRequest) { r.ProtocolType = "connect" }))
		do(s, g.coordinator, with(member{group: g}.join(), func(r *kmsg.JoinGroupRequest) { r.Protocols[0].Name = "sticky" }))
	})
	addGroup("group/stranger-and-old-generation", func(s *session, g group) {
		m := s.stableMember(g)
		for _, who := range []member{{group: g, id: "stranger", generation: 1}, m.inGeneration(0)} {
			do(s, g.coordinator, who.sync())
			do(s, g.coordinator, who.heartbeat())
		}
		do(s, g.coordinator, member{group: g, id: "stranger"}.join())
		do(s, g.coordinator, member{group: g, id: "stranger"}.leave())
		do(s, g.coordinator, with(m.sync(), func(r *kmsg.SyncGroupRequest) { r.Protocol = new("sticky") }))
	})
	addGroup("group/second-member-rebalances", func(s *session, g group) {
		first := s.stableMember(g)
		pending := s.joinAndWait(s.candidate(g))
		do(s, g.coordinator, first.heartbeat())
		do(s, g.coordinator, first.sync())
		do(s, g.coordinator, g.describe())
		s.joined(first)
		pending.Wait()
	})
	addGroup("group/follower-waits-for-the-assignment", func(s *session, g group) {
		leader, follower := s.joinedPair(g)
		pending := send(s, g.coordinator, follower.sync())
		pending.Within(moment)
		do(s, g.coordinator, follower.heartbeat())
		do(s, g.coordinator, leader.sync(leader))
		pending.Wait()
	})
	addGroup("group/follower-rejoins-unchanged", func(s *session, g group) {
		leader, follower := s.stablePair(g)
		s.joined(follower)
		do(s, g.coordinator, leader.heartbeat())
	})
	addGroup("group/leader-rejoins", func(s *session, g group) { s.joined(s.stableMember(g)) })
	addGroup("group/leader-leaves", func(s *session, g group) {
		leader, follower := s.stablePair(g)
		do(s, g.coordinator, leader.leave())
		do(s, g.coordinator, follower.heartbeat())
		s.joined(follower)
	})
	addGroup("group/slow-member-is-dropped", func(s *session, g group) {
		hurried := func(r *kmsg.JoinGroupRequest) { r.RebalanceTimeoutMillis = 1500 }
		slow := s.stableMember(g)
		// The sync must come within the timeout too, so it is sent right behind the join.
		rejoin := observe.Send(s.Session, s.Conn(g.coordinator), with(slow.join(), hurried))
		slow.generation++
		resync := observe.Send(s.Session, s.Conn(g.coordinator), slow.sync(slow))
		rejoin.Wait()
		resync.Wait()
		do(s, g.coordinator, with(at(3, member{group: g}.join()), hurried))
		do(s, g.coordinator, slow.heartbeat())
	})
	addGroup("group/candidate-leaves", func(s *session, g group) {
		m := s.candidate(g)
		s.showGroup(g)
		do(s, g.coordinator, m.leave())
		do(s, g.coordinator, m.join())
	})
	addGroup("group/static-member-returns", func(s *session, g group) {
		old := s.synced(member{group: g, instance: new("i")})
		s.joined(member{group: g, instance: new("i")})
		do(s, g.coordinator, old.heartbeat())
		do(s, g.coordinator, old.sync())
		do(s, g.coordinator, old.join())
		do(s, g.coordinator, at(8, member{group: g, instance: new("i")}.join()))
	})
	addGroup("group/static-member-is-removed", func(s *session, g group) {
		s.synced(member{group: g, instance: new("i")})
		do(s, g.coordinator, g.describe())
		do(s, g.coordinator, member{group: g, id: "other", instance: new("i")}.leave())
		do(s, g.coordinator, member{group: g, instance: new("j")}.leave())
		do(s, g.coordinator, member{group: g, instance: new("i")}.leave())
		do(s, g.coordinator, g.describe())
	})
}

func init() {
	addGroup("group-admin/describe-at-every-version", func(s *session, g group) {
		s.stableMember(g)
		unknown := s.group("unknown")
		for _, v := range s.versions(kmsg.DescribeGroups) {
			do(s, g.coordinator, with(at(v, g.describe()), func(r *kmsg.DescribeGroupsRequest) { r.IncludeAuthorizedOperations = true }))
			do(s, unknown.coordinator, at(v, unknown.describe()))
		}
	})
	addGroup("group-admin/describe-each-state", func(s *session, g group) {
		m := s.joined(s.candidate(g))
		s.showGroup(g)
		do(s, g.coordinator, m.leave())
		do(s, g.coordinator, g.describe())
	})
	addGroup("group-admin/list-at-every-version", func(s *session, g group) {
		s.stableMember(g)
		for _, v := range s.versions(kmsg.ListGroups) {
			do(s, g.coordinator, &kmsg.ListGroupsRequest{Version: v})
		}
		do(s, another(g.coordinator), &kmsg.ListGroupsRequest{})
	})
	addGroup("group-admin/list-with-filters", func(s *session, g group) {
		s.stableMember(g)
		for _, state := range []string{"Stable", "stable", "Empty", "Odd"} {
			do(s, g.coordinator, &kmsg.ListGroupsRequest{Version: 4, StatesFilter: []string{state}})
		}
		for _, kind := range []string{"Classic", "consumer", "odd"} {
			do(s, g.coordinator, &kmsg.ListGroupsRequest{Version: 5, TypesFilter: []string{kind}})
		}
	})
	addGroup("group-admin/delete-at-every-version", func(s *session, g group) {
		t := s.topic()
		for _, v := range s.versions(kmsg.DeleteGroups) {
			quietly(s, g.coordinator, g.commit(t, 1))
			do(s, g.coordinator, at(v, g.delete()))
			do(s, g.coordinator, at(v, g.delete()))
		}
		do(s, g.coordinator, g.offsets(t, 0))
	})
	addGroup("group-admin/delete-needs-it-empty", func(s *session, g group) {
		m := s.stableMember(g)
		do(s, g.coordinator, at(s.newest(kmsg.DeleteGroups), g.delete()))
		do(s, g.coordinator, m.leave())
		do(s, g.coordinator, g.delete())
		do(s, g.coordinator, g.describe())
	})
}
