package core_test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
)

func growRequest(topic string, count int32, assignment ...[]int32) *kmsg.CreatePartitionsRequest {
	t := kmsg.CreatePartitionsRequestTopic{Topic: topic, Count: count}
	for _, replicas := range assignment {
		t.Assignment = append(t.Assignment, kmsg.CreatePartitionsRequestTopicAssignment{Replicas: replicas})
	}
	return &kmsg.CreatePartitionsRequest{Version: 3, Topics: []kmsg.CreatePartitionsRequestTopic{t}}
}

func TestNewPartitionsGoOnRoundTheBrokersAndTakeWrites(t *testing.T) {
	l := newLab(t)
	l.wantErrors(growRequest("absent", 2), code.UnknownTopicOrPartition)
	l.wantErrors(growRequest("t", 1), code.InvalidPartitions)
	l.wantErrors(growRequest("t", 2, []int32{1}), code.InvalidReplicaAssignment)
	l.wantErrors(growRequest("t", 3, []int32{1, 2, 3}), code.InvalidReplicaAssignment)
	l.wantErrors(growRequest("t", 10_002), code.PolicyViolation)
	dryRun := growRequest("t", 9)
	dryRun.ValidateOnly = true
	l.wantErrors(dryRun)
	l.wantErrors(growRequest("t", 2))
	l.wantErrors(growRequest("t", 3, []int32{1, 3, 2}))

	topic := l.Metadata().Topic("t")
	l.equal("replicas", [][]int32{topic.Partition(1).Replicas, topic.Partition(2).Replicas}, [][]int32{{2, 3, 1}, {1, 3, 2}})
	write := produceRequest("t", -1, l.batch(batch.Options{}, "a"))
	write.Topics[0].Partitions[0].Partition = 2
	l.wantErrors(write)
}

func TestReplicasAreSpreadOverRacks(t *testing.T) {
	l := newLabWith(t, core.Options{Brokers: 4, Settings: settings("1:broker.rack=a", "2:broker.rack=a", "3:broker.rack=a", "4:broker.rack=b")})
	l.create(newTopic("t", 2, 2))
	l.wantErrors(growRequest("t", 4))
	var replicas [][]int32
	for _, p := range l.Metadata().Topic("t").Partitions {
		replicas = append(replicas, p.Replicas)
	}
	l.equal("replicas", replicas, [][]int32{{1, 4}, {2, 4}, {3, 4}, {4, 1}})
}

func electionRequest(kind int8, partitions ...int32) *kmsg.ElectLeadersRequest {
	return &kmsg.ElectLeadersRequest{Version: 2, ElectionType: kind, Topics: []kmsg.ElectLeadersRequestTopic{{Topic: "t", Partitions: partitions}}}
}

func TestElectLeadersRestoresThePreferredReplica(t *testing.T) {
	l := newLab(t)
	l.topic("u")
	l.wantErrors(electionRequest(0, 0, 9), code.ElectionNotNeeded, code.UnknownTopicOrPartition)
	l.wantErrors(electionRequest(2, 0), code.InvalidRequest, code.InvalidRequest)
	l.moveLeader(2)
	l.wantErrors(&kmsg.ElectLeadersRequest{Version: 2}) // for all partitions, and silent about u/0
	l.wantLeader(1, 1, 2, 3)
}

func TestUncleanElectionByRequestLosesRecords(t *testing.T) {
	l := newLab(t)
	l.moveLeader(2)
	l.crash(1, 3)
	l.commit("a")
	l.crash(2)
	l.must(l.Start(1))
	l.settle()
	l.wantErrors(electionRequest(0, 0), code.PreferredLeaderNotAvailable)
	l.wantErrors(electionRequest(1, 0))
	l.wantLeader(1, 1)
	l.wantValues(1)
}

// moveRequest reassigns partition 0, or without replicas cancels that.
func moveRequest(topic string, replicas ...int32) *kmsg.AlterPartitionAssignmentsRequest {
	return &kmsg.AlterPartitionAssignmentsRequest{Topics: []kmsg.AlterPartitionAssignmentsRequestTopic{
		{Topic: topic, Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Replicas: replicas}}},
	}}
}

func (l *lab) wantMoves(want ...string) {
	l.t.Helper()
	var moves []string
	for _, t := range ask[*kmsg.ListPartitionReassignmentsResponse](l.dial(1), &kmsg.ListPartitionReassignmentsRequest{}).Topics {
		p := t.Partitions[0]
		moves = append(moves, fmt.Sprintf("%s %v +%v -%v", t.Topic, p.Replicas, p.AddingReplicas, p.RemovingReplicas))
	}
	l.equal("reassignments", moves, want)
}

func TestReassignmentIsListedUntilItEndsOrIsCancelled(t *testing.T) {
	l := newLab(t)
	l.assign("u", []int32{1, 2})
	replicas := func() []int32 { return l.Metadata().Topic("u").Partition(0).Replicas }
	sameFactor := moveRequest("u", 3)
	sameFactor.Version = 1
	l.wantErrors(sameFactor, code.InvalidReplicationFactor)
	l.wantErrors(moveRequest("u"), code.NoReassignmentInProgress)

	l.stall(3)
	l.wantErrors(moveRequest("u", 3, 2))
	l.wantMoves("u [3 2 1] +[3] -[1]")
	l.wantErrors(moveRequest("u"))
	l.wantMoves()
	l.equal("replicas", replicas(), []int32{2, 1})

	l.wantErrors(moveRequest("u", 3, 2))
	l.Heal()
	l.settle()
	l.wantMoves()
	l.equal("replicas", replicas(), []int32{3, 2})
}

// Kafka 4.4.0 and 3.6.2 list the same moves while broker 3 is stalled.
func TestReassignmentOverAnother(t *testing.T) {
	for name, c := range map[string]struct {
		first           []int32
		targets         [][]int32 // nil cancels
		stalled, healed []string
		last            []int32
	}{
		"lists are sorted":            {[]int32{1}, [][]int32{{3, 2}}, []string{"u [3 2 1] +[2 3] -[1]"}, nil, []int32{3, 2}},
		"a cancel keeps that order":   {[]int32{2, 1}, [][]int32{{3}, nil}, nil, nil, []int32{1, 2}},
		"going back never ends":       {[]int32{1}, [][]int32{{3}, {1}}, []string{"u [1 3] +[3] -[3]"}, []string{"u [1 3] +[3] -[3]"}, []int32{1, 3}},
		"until it is cancelled":       {[]int32{1}, [][]int32{{3}, {1}, nil}, nil, nil, []int32{1}},
		"only the newest is awaited":  {[]int32{1}, [][]int32{{1, 3}, {3, 2}}, nil, nil, []int32{3, 2}},
		"the earlier removal goes on": {[]int32{1, 2}, [][]int32{{3, 2}, {1, 2, 3}}, []string{"u [1 2 3] +[3] -[1]"}, nil, []int32{2, 3}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			l.assign("u", c.first)
			l.stall(3)
			for _, target := range c.targets {
				l.wantErrors(moveRequest("u", target...))
				l.settle()
			}
			l.wantMoves(c.stalled...)
			l.Heal()
			l.settle()
			l.wantMoves(c.healed...)
			l.equal("replicas", l.Metadata().Topic("u").Partition(0).Replicas, c.last)
		})
	}
}

func TestCancellingMayNeedAnUncleanElection(t *testing.T) {
	l := newLab(t)
	l.assign("u", []int32{2})
	l.stall(3)
	l.wantErrors(moveRequest("u", 1, 3))
	l.settle()
	l.crash(2)
	l.stall(2)
	l.must(l.Start(2))
	l.settle()
	l.wantErrors(moveRequest("u"), code.InvalidReplicaAssignment)
	l.edit(ofTopic, "u", "set unclean.leader.election.enable=true")
	l.wantErrors(moveRequest("u"))
	state := l.Metadata().Topic("u").Partition(0)
	l.equal("replicas, ISR and leader", [][]int32{state.Replicas, state.ISR, {state.Leader}}, [][]int32{{2}, {2}, {2}})
}

func TestDescribeTopicPartitionsPagesInOrderOfName(t *testing.T) {
	l := newLab(t)
	l.assign("b", []int32{1})
	l.assign("a", []int32{1}, []int32{2}, []int32{3})
	var pages []string
	for req := (&kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: 2}); ; {
		resp, page := ask[*kmsg.DescribeTopicPartitionsResponse](l.dial(1), req), ""
		for _, topic := range resp.Topics {
			for _, p := range topic.Partitions {
				page += fmt.Sprint(*topic.Topic, p.Partition)
			}
		}
		if pages = append(pages, page); resp.NextCursor == nil {
			break
		}
		req.Cursor = &kmsg.DescribeTopicPartitionsRequestCursor{Topic: resp.NextCursor.Topic, Partition: resp.NextCursor.Partition}
	}
	l.equal("pages", pages, []string{"a0a1", "a2b0", "t0"})

	named := &kmsg.DescribeTopicPartitionsRequest{Topics: []kmsg.DescribeTopicPartitionsRequestTopic{{Topic: "absent"}, {Topic: "a b"}}}
	l.wantErrors(named, code.InvalidTopicException, code.UnknownTopicOrPartition)
	named.Cursor = &kmsg.DescribeTopicPartitionsRequestCursor{Topic: "t"}
	l.wantErrors(named, code.InvalidRequest, code.InvalidRequest)
}

func TestDescribeTopicPartitionsShowsWhoIsEligible(t *testing.T) {
	l := newLab(t, "min.insync.replicas=2")
	l.assign("a", []int32{2, 3})
	l.crash(3)
	l.crash(2)
	p := ask[*kmsg.DescribeTopicPartitionsResponse](l.dial(1), &kmsg.DescribeTopicPartitionsRequest{}).Topics[0].Partitions[0]
	l.equal("leader, ISR, ELR, last known and offline", [][]int32{{p.LeaderID}, p.ISR, p.EligibleLeaderReplicas, p.LastKnownELR, p.OfflineReplicas}, [][]int32{{-1}, {}, {2, 3}, {2}, {2, 3}})
}

func dirRequest(dir, topic string) *kmsg.AlterReplicaLogDirsRequest {
	return &kmsg.AlterReplicaLogDirsRequest{Version: 2, Dirs: []kmsg.AlterReplicaLogDirsRequestDir{
		{Dir: dir, Topics: []kmsg.AlterReplicaLogDirsRequestDirTopic{{Topic: topic, Partitions: []int32{0}}}},
	}}
}

func (l *lab) wantDirs(want ...string) {
	l.t.Helper()
	var replicas []string
	for _, dir := range ask[*kmsg.DescribeLogDirsResponse](l.dial(1), &kmsg.DescribeLogDirsRequest{Version: 5}).Dirs {
		for _, t := range dir.Topics {
			replicas = append(replicas, fmt.Sprintf("%s/%s %d", dir.Dir, t.Topic, t.Partitions[0].Size))
		}
	}
	l.equal("replicas", replicas, want)
}

func TestReplicasMoveBetweenLogDirectories(t *testing.T) {
	l := newLab(t, "log.dirs=/a,/b")
	l.assign("u", []int32{2})
	l.commit("x", "y")
	size := 2 * len(l.batch(batch.Options{}, "x"))
	l.wantDirs(fmt.Sprint("/a/t ", size))
	l.wantErrors(dirRequest("/c", "t"), code.LogDirNotFound)
	l.wantErrors(dirRequest("/b", "t"))
	l.wantErrors(dirRequest("/b", "u"), code.ReplicaNotAvailable)
	l.wantErrors(moveRequest("u", 1))
	l.wantDirs(fmt.Sprint("/b/t ", size), "/b/u 0")
	l.must(l.FailDisk(1))
	l.wantErrors(&kmsg.DescribeLogDirsRequest{Version: 5}, code.KafkaStorageError, code.KafkaStorageError)
}
