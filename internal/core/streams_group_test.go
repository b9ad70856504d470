package core_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
)

// joinWithState is the join of an application that reads t, and keeps a changelog.
func joinWithState(changelog kmsg.TopicInfo) *kmsg.StreamsGroupHeartbeatRequest {
	none := []kmsg.TaskIDs{}
	return &kmsg.StreamsGroupHeartbeatRequest{
		Group: joinAlone().Group, MemberID: "a", ActiveTasks: none, StandbyTasks: none, WarmupTasks: none,
		RebalanceTimeoutMillis: 60_000,
		Topology: &kmsg.StreamsGroupHeartbeatRequestTopology{
			Subtopologies: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{
				{SubtopologyID: "0", SourceTopics: []string{"t"}, StateChangelogTopics: []kmsg.TopicInfo{changelog}},
			},
		},
	}
}

func (c *client) wantNoTasks(req *kmsg.StreamsGroupHeartbeatRequest, why string) {
	c.t.Helper()
	resp := ask[*kmsg.StreamsGroupHeartbeatResponse](c, req)
	if len(resp.ActiveTasks) > 0 || len(resp.Status) != 1 || !strings.Contains(resp.Status[0].StatusDetail, why) {
		c.t.Fatalf("want no tasks, and a status with %q; got %+v", why, resp)
	}
}

func TestAStreamsMemberGetsItsTasksAndInternalTopicsAsItJoins(t *testing.T) {
	c, join := dialCoordinator(t, core.Options{}), joinWithState(kmsg.TopicInfo{Topic: "log"})
	c.equal("subtopologies", len(ask[*kmsg.StreamsGroupHeartbeatResponse](c, join).ActiveTasks), 1)
	group, err := c.Group(join.Group)
	c.must(err)
	c.equal("partitions", group.Members[0].Assigned, map[string][]int32{"t": {0}})

	refused := ask[*kmsg.StreamsGroupHeartbeatResponse](c, joinWithState(kmsg.TopicInfo{Topic: "other"}))
	c.wantCode(refused.ErrorCode, code.InvalidRequest)
	c.equal("a refused join has created its topic", c.Metadata().Topic("other") != nil, false)
}

func TestAStreamsMemberIsToldWhyItsInternalTopicIsMissing(t *testing.T) {
	c := dialCoordinator(t, core.Options{})
	c.wantNoTasks(joinWithState(kmsg.TopicInfo{Topic: "log", ReplicationFactor: 4}), "log cannot be created")
}

func TestAStreamsGroupIsNotReadyWhileTheControllerIsOutOfReach(t *testing.T) {
	c, join := dialCoordinator(t, core.Options{}), joinWithState(kmsg.TopicInfo{Topic: "log"})
	c.fault(faults.Cut{From: []int32{1, 2, 3}, To: []int32{faults.Controller}})
	c.wantNoTasks(join, "internal topics do not exist: log")
	group, err := c.Group(join.Group)
	c.must(err)
	c.equal("state", group.State, "NotReady")
}
