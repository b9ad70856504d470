package failures

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

const streamsGroup = "application"

// streamsExperiments are for the newest release alone, as the others have no streams groups.
func streamsExperiments() []experiment {
	return []experiment{{"streams/coordinator-killed", latest, brisk, killStreamsCoordinator}}
}

// killStreamsCoordinator does so while a task is being handed over, and after a request to shut down.
func killStreamsCoordinator(l *lab) {
	l.create(topic{"__consumer_offsets", [][]int32{{3, 1, 2}}, []string{"cleanup.policy=compact"}},
		topic{"input", [][]int32{{1}, {2}}, nil}, topic{"changelog", [][]int32{{1}, {2}}, nil})
	configured := administer[*kmsg.IncrementalAlterConfigsResponse](l, &kmsg.IncrementalAlterConfigsRequest{
		Version: 1, Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
			ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: streamsGroup,
			Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{
				{Name: "streams.assignment.interval.ms", Value: new("0")},
				{Name: "streams.num.standby.replicas", Value: new("1")},
			},
		}},
	})
	l.check(kerr.ErrorForCode(configured.Resources[0].ErrorCode))
	l.settle(time.Now())

	app := &streamsApp{lab: l, threads: map[string]*kmsg.StreamsGroupHeartbeatRequest{}}
	app.do("describe", "a joins", "b joins", "a obeys", "a commits", "b shuts-down", "describe")
	l.announce("kill 3")
	l.fail("kill 3")
	l.settle(time.Now())
	app.do("describe", "b obeys", "a commits", "a obeys", "b obeys", "a commits", "b commits", "describe",
		"a leaves", "b obeys", "describe")
}

// streamsApp is the threads of an application with one subtopology, each in a process of its own.
type streamsApp struct {
	*lab
	coordinator int32
	// threads holds the next heartbeat of each, which reports what it was last told to have.
	threads map[string]*kmsg.StreamsGroupHeartbeatRequest
	// firstEpoch is that of the first assignment. All commits are sent with it.
	firstEpoch int32
}

func (app *streamsApp) do(lines ...string) {
	for _, line := range lines {
		app.announce(line)
		switch id, verb, _ := strings.Cut(line, " "); verb {
		case "":
			app.describe()
		case "commits":
			app.commit(id)
		default:
			app.beat(id, verb)
		}
	}
}

// describe waits until the coordinator has loaded its groups.
func (app *streamsApp) describe() {
	app.coordinator = app.currentView()[partition{"__consumer_offsets", 0}].leader
	var g kmsg.StreamsGroupDescribeResponseGroup
	loaded := app.until(settleLimit, func() bool {
		r, err := call[*kmsg.StreamsGroupDescribeResponse](app.target, app.coordinator,
			&kmsg.StreamsGroupDescribeRequest{Version: 1, Groups: []string{streamsGroup}})
		app.check(err)
		g = r.Groups[0]
		return !kerr.IsRetriable(kerr.ErrorForCode(g.ErrorCode))
	})
	if !loaded {
		app.check(errors.New("the coordinator does not serve"))
	}
	app.observe("broker %d: %s state=%s epoch=%d", app.coordinator, code.Name(g.ErrorCode), g.State, g.Epoch)
	slices.SortFunc(g.Members, func(a, b kmsg.StreamsGroupDescribeResponseGroupMember) int {
		return strings.Compare(a.MemberID, b.MemberID)
	})
	for _, m := range g.Members {
		app.observe("%s: epoch=%d %s target: %s offsets=%d", m.MemberID, m.MemberEpoch,
			spellTasks(m.Assignment.ActiveTasks, m.Assignment.StandbyTasks),
			spellTasks(m.TargetAssignment.ActiveTasks, m.TargetAssignment.StandbyTasks), len(m.TaskOffsets))
	}
}

func spellTasks(active, standby []kmsg.TaskIDs) string {
	partitions := func(lists []kmsg.TaskIDs) (all []int32) {
		for _, list := range lists {
			all = append(all, list.Partitions...)
		}
		return sorted(all)
	}
	return fmt.Sprintf("active=%v standby=%v", partitions(active), partitions(standby))
}

func (app *streamsApp) beat(id, verb string) {
	if none := []kmsg.TaskIDs{}; verb == "joins" {
		app.threads[id] = &kmsg.StreamsGroupHeartbeatRequest{
			Version: 1, Group: streamsGroup, MemberID: id, ProcessID: &id, RebalanceTimeoutMillis: 300_000,
			ActiveTasks: none, StandbyTasks: none, WarmupTasks: none,
		}
	}
	next := app.threads[id]
	request := *next
	switch verb {
	case "joins":
		request.UserEndpoint = &kmsg.StreamsGroupHeartbeatRequestUserEndpoint{Host: id, Port: 80}
		request.Topology = &kmsg.StreamsGroupHeartbeatRequestTopology{
			Subtopologies: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{{
				SubtopologyID: "0", SourceTopics: []string{"input"}, StateChangelogTopics: []kmsg.TopicInfo{{Topic: "changelog"}},
			}},
		}
	case "shuts-down":
		request.ShutdownApplication, request.TaskOffsets = true, []kmsg.TaskOffset{{SubtopologyID: "0", Offset: 1}}
	case "leaves":
		request.MemberEpoch = -1
	}
	r, err := call[*kmsg.StreamsGroupHeartbeatResponse](app.target, app.coordinator, &request)
	app.check(err)
	text := fmt.Sprintf("%s epoch=%d endpoint-epoch=%d endpoints=%d",
		code.Name(r.ErrorCode), r.MemberEpoch, r.EndpointInformationEpoch, len(r.PartitionsByUserEndpoint))
	next.MemberEpoch, next.EndpointInformationEpoch = r.MemberEpoch, r.EndpointInformationEpoch
	if r.ActiveTasks != nil {
		next.ActiveTasks, next.StandbyTasks = r.ActiveTasks, r.StandbyTasks
		text += " " + spellTasks(r.ActiveTasks, r.StandbyTasks)
	}
	for _, s := range r.Status {
		text += fmt.Sprint(" status=", s.StatusCode)
	}
	if app.observe("%s", text); app.firstEpoch == 0 {
		app.firstEpoch = r.MemberEpoch
	}
}

func (app *streamsApp) commit(id string) {
	for index := range int32(2) {
		r, err := call[*kmsg.OffsetCommitResponse](app.target, app.coordinator, &kmsg.OffsetCommitRequest{
			Version: 9, Group: streamsGroup, MemberID: id, Generation: app.firstEpoch,
			Topics: []kmsg.OffsetCommitRequestTopic{
				{Topic: "input", Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Partition: index}}},
			},
		})
		app.check(err)
		app.observe("input/%d in epoch %d: %s", index, app.firstEpoch, code.Name(r.Topics[0].Partitions[0].ErrorCode))
	}
}
