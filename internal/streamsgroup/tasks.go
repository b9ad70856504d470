package streamsgroup

import (
	"cmp"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/assignor"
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
type tasks = assignor.SetOf[task]

func tasksIn(lists []kmsg.TaskIDs) tasks {
	set := tasks{}
	for _, list := range lists {
		for _, partition := range list.Partitions {
			set[task{list.SubtopologyID, partition}] = 0
		}
	}
	return set
}

func sortedTasks(s tasks) []task { return slices.SortedFunc(maps.Keys(s), bySubtopology) }

// listsOf is never nil, which in a message would mean "unchanged".
func listsOf(s tasks) []kmsg.TaskIDs {
	lists := []kmsg.TaskIDs{}
	for _, t := range sortedTasks(s) {
		if len(lists) == 0 || lists[len(lists)-1].SubtopologyID != t.subtopology {
			lists = append(lists, kmsg.TaskIDs{SubtopologyID: t.subtopology})
		}
		last := &lists[len(lists)-1]
		last.Partitions = append(last.Partitions, t.partition)
	}
	return lists
}

// assignment is tasks by their role. The protocol has a third, warm-up, which Kafka's assignor never gives.
type assignment struct{ active, standby tasks }

func (a assignment) isEmpty() bool { return len(a.active)+len(a.standby) == 0 }

func (a assignment) equal(b assignment) bool {
	return maps.Equal(a.active, b.active) && maps.Equal(a.standby, b.standby)
}

func (a assignment) overlaps(b assignment) bool {
	return a.active.Overlaps(b.active) || a.standby.Overlaps(b.standby)
}

func (a assignment) described() kmsg.StreamsAssignment {
	return kmsg.StreamsAssignment{
		ActiveTasks: listsOf(a.active), StandbyTasks: listsOf(a.standby), WarmupTasks: []kmsg.TaskIDs{},
	}
}
