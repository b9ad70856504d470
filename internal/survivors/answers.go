package survivors

import (
	"cmp"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/trace"
)

// longestPause keeps a fetch that waits for members from holding up a heartbeat behind it.
const longestPause = 100 * time.Millisecond

// maxRefusals ends the refusing of an offset, which the consumer may by then have found in the new log.
const maxRefusals = 2

// firstFetchByID is the first version of Fetch that has topic ids in place of names.
const firstFetchByID = 13

// The timestamps with which ListOffsets asks for the ends of a log.
const (
	latest   = -1
	earliest = -2
)

// position is where a consumer may stand in a log that is gone.
type position struct {
	least, most int64
	atLeader    bool
	// refusals counts how often it has been told so. It has since been shown the ends that are in shown.
	refusals int
	shown    map[int64]bool
}

// holds leaves out offset 0, from which nothing can be skipped.
func (at *position) holds(offset int64) bool {
	return offset > 0 && at.least <= offset && offset <= at.most
}

// Answer returns the response to a request that refers to the old logs, and how long to keep that back. It returns nil
// for a request that the cluster is to serve.
func (c *Connection) Answer(cluster *core.Cluster, request kmsg.Request, now time.Time) (kmsg.Response, time.Duration) {
	if c.IsSettled() {
		return nil, 0
	}
	switch req := request.(type) {
	case *kmsg.FetchRequest:
		if c.client.awaitsMembers(cluster, now) {
			nothing := c.withoutRecords(cluster, req, func(partition, int64) int16 { return code.None })
			return nothing, min(time.Duration(req.MaxWaitMillis)*time.Millisecond, longestPause)
		}
		if resp := c.refuse(cluster, req); resp != nil {
			cluster.Record(trace.Event{Kind: trace.Notice, Broker: c.Broker,
				Note: "tells the client " + c.clientID + " that its offsets are from before the reset"})
			return resp, 0
		}
	case *kmsg.ListOffsetsRequest:
		if resp, concerned := c.listed(cluster, req); concerned {
			return resp, 0
		}
	}
	return nil, 0
}

// IsSettled reports whether Answer has nothing left to answer.
func (c *Connection) IsSettled() bool {
	return c.client == nil || len(c.stale) == 0 && len(c.client.members) == 0
}

// refuse answers a fetch from old offsets, and returns nil for any other. They are out of range.
//
// Some consumers take that for a passing state, and would read on once the new log is as long. So a fetch that names
// its topics, and thus cannot fail by their ids, at first fails as a whole too. A consumer that heeds only that error
// asks again, and gets the other alone.
func (c *Connection) refuse(cluster *core.Cluster, req *kmsg.FetchRequest) *kmsg.FetchResponse {
	refused, first := false, false
	resp := c.withoutRecords(cluster, req, func(p partition, offset int64) int16 {
		at := c.stale[p]
		if at == nil || !at.holds(offset) || at.refusals == maxRefusals {
			delete(c.stale, p)
			return code.None
		}
		refused, first = true, first || at.refusals == 0
		at.refusals, at.shown = at.refusals+1, map[int64]bool{}
		c.noteRefusal(p, at)
		return code.OffsetOutOfRange
	})
	if !refused {
		return nil
	}
	if first && req.Version < firstFetchByID {
		resp.ErrorCode = code.UnknownTopicID
	}
	return resp
}

func (c *Connection) withoutRecords(
	cluster *core.Cluster, req *kmsg.FetchRequest, judge func(partition, int64) int16,
) *kmsg.FetchResponse {
	resp := &kmsg.FetchResponse{Version: req.Version}
	if req.SessionEpoch > 0 {
		resp.SessionID = req.SessionID
	}
	for _, t := range req.Topics {
		topic := kmsg.FetchResponseTopic{Topic: t.Topic, TopicID: t.TopicID}
		name := cmp.Or(presentName(cluster, t.Topic, t.TopicID), c.client.oldNames[t.TopicID])
		for _, p := range t.Partitions {
			result := kmsg.NewFetchResponseTopicPartition()
			result.Partition, result.RecordBatches = p.Partition, []byte{}
			result.HighWatermark, result.LastStableOffset = p.FetchOffset, p.FetchOffset
			if result.ErrorCode = judge(partition{name, p.Partition}, p.FetchOffset); result.ErrorCode != code.None {
				result.HighWatermark, result.LastStableOffset = -1, -1
			}
			topic.Partitions = append(topic.Partitions, result)
		}
		resp.Topics = append(resp.Topics, topic)
	}
	return resp
}

// listed shows a consumer that was out of range the new log as it began, empty. From the log's present end it would
// miss all that was written since the reset. Any other partition of such a request is to be asked for again.
func (c *Connection) listed(
	cluster *core.Cluster, req *kmsg.ListOffsetsRequest,
) (resp *kmsg.ListOffsetsResponse, concerned bool) {
	resp = &kmsg.ListOffsetsResponse{Version: req.Version}
	for _, t := range req.Topics {
		topic := kmsg.ListOffsetsResponseTopic{Topic: t.Topic}
		for _, asked := range t.Partitions {
			result := kmsg.NewListOffsetsResponseTopicPartition()
			result.Partition, result.ErrorCode = asked.Partition, code.LeaderNotAvailable
			p, end := partition{t.Topic, asked.Partition}, asked.Timestamp
			switch at := c.stale[p]; {
			case at == nil:
			case at.refusals == 0: // it chooses a position of its own accord
				delete(c.stale, p)
			case (end == latest || end == earliest) && !at.shown[end]:
				start := logStart(cluster, p)
				result.ErrorCode, result.Offset, result.OldStyleOffsets = code.None, start, []int64{start}
				at.shown[end], concerned = true, true
			}
			topic.Partitions = append(topic.Partitions, result)
		}
		resp.Topics = append(resp.Topics, topic)
	}
	return resp, concerned
}

// Refusal returns the response to a commit of old offsets, or nil. A member that has been told that it is unknown can
// still commit them without a generation, as librdkafka does, and would go on from there. Once the time for joining
// again is over, such a commit is taken for another client's.
func (all Clients) Refusal(clientID string, request kmsg.Request) kmsg.Response {
	commit, ok := request.(*kmsg.OffsetCommitRequest)
	if !ok || commit.Generation >= 0 || all[clientID] == nil {
		return nil
	}
	c := all[clientID]
	if c.fetchers == 0 || time.Now().After(c.rejoinBy) {
		return nil
	}
	for p := range c.assigned {
		if p.group == commit.Group {
			refusal := core.Refusal(commit, code.UnknownMemberID)
			refusal.SetVersion(commit.Version)
			return refusal
		}
	}
	return nil
}

// Amend has a member that has joined again go on at the start of the logs that it was reading, unless its group has a
// commit there. With auto.offset.reset=latest it would miss what was written while it was away.
func (all Clients) Amend(cluster *core.Cluster, on *Connection, response kmsg.Response) {
	c := all[on.clientID]
	if listed, ok := response.(*kmsg.ListOffsetsResponse); ok && c != nil {
		c.showStart(cluster, on, listed)
	}
	resp, ok := response.(*kmsg.OffsetFetchResponse)
	if !ok || c == nil || c.fetchers == 0 || len(c.assigned) == 0 {
		return
	}
	joined := membersOf(cluster.Groups(), c.id) // until one has, whoever asks is another client with that id
	eachCommit(cluster, on, resp, func(p groupPartition, refusal int16, offset *int64) {
		if c.assigned[p] && refusal == code.None && joined[p.group] > 0 {
			if delete(c.assigned, p); *offset < 0 {
				*offset = logStart(cluster, p.partition)
			}
		}
	})
}

// eachCommit visits the results of an OffsetFetch of any version.
func eachCommit(
	cluster *core.Cluster, on *Connection, resp *kmsg.OffsetFetchResponse,
	visit func(p groupPartition, refusal int16, offset *int64),
) {
	for _, t := range resp.Topics {
		for i := range t.Partitions {
			p := &t.Partitions[i]
			visit(groupPartition{on.group, partition{t.Topic, p.Partition}}, cmp.Or(resp.ErrorCode, p.ErrorCode), &p.Offset)
		}
	}
	for _, g := range resp.Groups {
		for _, t := range g.Topics {
			name := presentName(cluster, t.Topic, t.TopicID)
			for i := range t.Partitions {
				p := &t.Partitions[i]
				visit(groupPartition{g.Group, partition{name, p.Partition}}, cmp.Or(g.ErrorCode, p.ErrorCode), &p.Offset)
			}
		}
	}
}

// presentName returns the topic of a message, which has either its name or an id. It is empty for an old id.
func presentName(cluster *core.Cluster, name string, id metadata.TopicID) string {
	if name != "" {
		return name
	}
	if topic := cluster.Metadata().TopicByID(id); topic != nil {
		return topic.Name
	}
	return ""
}

func logStart(cluster *core.Cluster, p partition) int64 {
	view, _ := cluster.Partition(p.topic, p.index) // one that has yet to be created will start at 0
	return max(view.LogStart, 0)
}
