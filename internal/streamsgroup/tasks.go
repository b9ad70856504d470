package streamsgroup

import (
	"cmp"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// task is the work of one subtopology on one partition of each topic that it reads.
type task struct {
	subtopology string
	partition   int32
}

func bySubtopology(a, b task) int {
	return cmp.Or(cmp.Compare(a.subtopology, b.subtopology), cmp.Compare(a.partition, b.partition))
}

func byPartition(a, b task) int {
	return cmp.Or(cmp.Compare(a.partition, b.partition), bySubtopology(a, b))
}

// tasks is a set. Where a member holds them as active ones, each has the epoch since which it does; otherwise 0.
type tasks map[task]int32

func tasksIn(lists []kmsg.TaskIDs) tasks {
	set := tasks{}
	for _, list := range lists {
		for _, partition := range list.Partitions {
			set[task{list.SubtopologyID, partition}] = 0
		}
	}
	return set
}

func (s tasks) has(t task) bool {
	_, ok := s[t]
	return ok
}

func (s tasks) sorted() []task { return slices.SortedFunc(maps.Keys(s), bySubtopology) }

// lists is never nil, which in a message would mean "unchanged".
func (s tasks) lists() []kmsg.TaskIDs {
	lists := []kmsg.TaskIDs{}
	for _, t := range s.sorted() {
		if len(lists) == 0 || lists[len(lists)-1].SubtopologyID != t.subtopology {
			lists = append(lists, kmsg.TaskIDs{SubtopologyID: t.subtopology})
		}
		last := &lists[len(lists)-1]
		last.Partitions = append(last.Partitions, t.partition)
	}
	return lists
}

// split returns the tasks that pass a test, and the others.
func (s tasks) split(test func(task) bool) (passed, others tasks) {
	passed, others = tasks{}, tasks{}
	for t, since := range s {
		if test(t) {
			passed[t] = since
		} else {
			others[t] = since
		}
	}
	return passed, others
}

func (s tasks) overlaps(other tasks) bool {
	common, _ := s.split(other.has)
	return len(common) > 0
}

func (s tasks) within(other tasks) bool {
	_, outside := s.split(other.has)
	return len(outside) == 0
}

func (s tasks) with(other tasks) tasks {
	both := tasks{}
	maps.Copy(both, s)
	maps.Copy(both, other)
	return both
}

// assignment is tasks by their role. The protocol has a third, warm-up, which Kafka's assignor never gives.
type assignment struct{ active, standby tasks }

func (a assignment) isEmpty() bool { return len(a.active)+len(a.standby) == 0 }

func (a assignment) equal(b assignment) bool {
	return maps.Equal(a.active, b.active) && maps.Equal(a.standby, b.standby)
}

func (a assignment) overlaps(b assignment) bool {
	return a.active.overlaps(b.active) || a.standby.overlaps(b.standby)
}

func (a assignment) described() kmsg.StreamsAssignment {
	return kmsg.StreamsAssignment{
		ActiveTasks: a.active.lists(), StandbyTasks: a.standby.lists(), WarmupTasks: []kmsg.TaskIDs{},
	}
}
