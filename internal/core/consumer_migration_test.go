package core_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/code"
)

// rejoin has a classic member of a KIP-848 group join, owning nothing, and returns its partitions.
func (m *groupMember) rejoin() (partitions []int32) {
	m.t.Helper()
	m.equal("leader", m.joined(m.join()).LeaderID, "")
	sync := m.sync()
	m.wantOutcome(sync, code.None)
	var assignment kmsg.ConsumerMemberAssignment
	m.must(assignment.ReadFrom(sync.response.(*kmsg.SyncGroupResponse).MemberAssignment))
	for _, t := range assignment.Topics {
		partitions = append(partitions, t.Partitions...)
	}
	return partitions
}

func TestEmptyGroupChangesProtocolAndKeepsItsOffsets(t *testing.T) {
	l := newConsumerLab(t, "group.consumer.migration.policy=disabled")
	old, a := l.newMember(), l.newConsumer("a")
	l.wantOutcome(old.commit(7), code.None)
	a.step(2, "w0", "w1", "w2", "w3")
	a.wantOffset("t", 7)
	a.beat(a.at(-1))
	l.form(old)
	old.wantOffset("t", 7)
	l.wantCode(l.describeConsumers(1).ErrorCode, code.GroupIDNotFound)
	a.generation, a.told = 0, nil
	a.wantBeat(a.full(), code.GroupIDNotFound)
	l.must(l.MoveCoordinator("g", 2))
	l.wantGroup(groups.Stable, 1, old)
}

func TestLiveGroupMigratesThereAndBack(t *testing.T) {
	l := newConsumerLab(t)
	old, a := l.newMember(), l.newConsumer("a")
	l.form(old)
	a.topics = []string{"t", "w"}
	a.step(2, "w0", "w1", "w2", "w3")
	l.must(l.MoveCoordinator("g", 2))
	old.broker, a.broker = 2, 2
	described := l.describeConsumers(2).Members
	l.equal("member types", []int8{described[0].MemberType, described[1].MemberType}, []int8{0, 1})
	l.wantOutcome(old.heartbeat(), code.RebalanceInProgress)
	l.wantOutcome(old.sync(), code.RebalanceInProgress)
	l.equal("partitions", old.rejoin(), []int32{0})
	l.wantGroup(groups.Stable, 2, old, a.groupMember)
	l.wantOutcome(old.heartbeat(), code.None)
	l.wantOutcome(old.commitOn(3, 0), code.IllegalGeneration)
	l.wantOutcome(a.heartbeat(), code.UnknownMemberID)

	a.beat(a.at(-1))
	l.wantGroup(groups.PreparingRebalance, 2, old)
	l.equal("leader", old.joined(old.join()).LeaderID, old.id)
	l.must(l.MoveCoordinator("g", 3))
	l.wantGroup(groups.Stable, 2, old)
}

func TestUpgradeSendsHeldJoinsBack(t *testing.T) {
	l := newConsumerLab(t)
	old, late, a := l.newMember(), l.newMember(), l.newConsumer("a")
	l.form(old)
	held := late.join()
	a.beat(a.full())
	l.wantOutcome(held, code.RebalanceInProgress)
	late.rejoin()
	l.wantGroup(groups.Reconciling, 2, old, late, a.groupMember)
}

func TestOnlyConsumersAreUpgraded(t *testing.T) {
	l := newConsumerLab(t)
	worker, a := l.newStatic("worker"), l.newConsumer("a")
	req := worker.joinRequest()
	req.ProtocolType = "connect"
	worker.joined(worker.send(req))
	a.wantBeat(a.full(), code.GroupIDNotFound)
	l.wantGroup(groups.CompletingRebalance, 1, worker)
}

func TestClassicMemberIsCalledBackForReleasedPartitions(t *testing.T) {
	l := newConsumerLab(t)
	a, old := l.newConsumer("a"), l.newMember()
	old.topics = a.topics
	a.beat(a.full())
	l.equal("partitions", old.rejoin(), []int32{})
	l.skip(assignmentInterval)
	l.wantOutcome(old.heartbeat(), code.None)
	a.step(2, "w0", "w1")
	l.wantOutcome(old.heartbeat(), code.RebalanceInProgress)
	l.equal("partitions", old.rejoin(), []int32{})
	l.wantOutcome(old.heartbeat(), code.None)
	a.step(3, "w0", "w1")
	l.wantOutcome(old.heartbeat(), code.RebalanceInProgress)
	l.equal("partitions", old.rejoin(), []int32{2, 3})

	stranger := l.newStatic("i")
	stranger.protocols = []string{"roundrobin"}
	l.wantOutcome(stranger.join(), code.InconsistentGroupProtocol)

	l.must(l.Rebalance("g"))
	l.converge(a)
	l.live(groupRebalance, old)
	l.wantGroup(groups.Assigning, 5, a.groupMember)
}

func TestStaticMemberChangesProtocolWithoutARebalance(t *testing.T) {
	l := newConsumerLab(t)
	a, old, b := l.newConsumer("a"), l.newStatic("i"), l.newConsumer("b")
	a.instanceID, b.instanceID, old.topics = new("i"), new("i"), a.topics
	a.beat(a.full())
	l.equal("partitions", old.rejoin(), []int32{0, 1, 2, 3})
	l.wantCode(l.describeConsumers(1).ErrorCode, code.GroupIDNotFound)
	l.wantGroup(groups.Stable, 2, old)
	b.step(2, "w0", "w1", "w2", "w3")
	l.wantOutcome(old.heartbeat(), code.FencedInstanceID)
}

func TestGroupStaysUpgradedIfThePolicySaysSo(t *testing.T) {
	l := newConsumerLab(t, "group.consumer.migration.policy=UPGRADE")
	old, a := l.newMember(), l.newConsumer("a")
	l.form(old)
	a.beat(a.full())
	a.beat(a.at(-1))
	l.skip(assignmentInterval)
	l.wantOutcome(old.heartbeat(), code.RebalanceInProgress)
	l.equal("partitions", old.rejoin(), []int32{0})
	l.equal("state", l.describeConsumers(1).State, groups.Stable)
}
