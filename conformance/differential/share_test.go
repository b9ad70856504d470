//go:build differential

package differential

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

var (
	shareMemberMoves = []move{
		shareBeat, shareBeat, shareBeat, shareBeat, shareChange, shareLeave, shareGroupDescribe,
		describeShareOffsets, alterShareOffsets, deleteShareOffsets, listGroups, deleteGroups,
	}
	shareRecordMoves = []move{
		plainProduce, plainProduce, plainProduce, shareFetch, shareFetch, shareFetch, shareFetch, shareFetch,
		shareAcknowledge, shareAcknowledge, shareAcknowledge, describeShareOffsets,
	}
	withShareGroup = []move{createOwnTopic, setShareGroup, setShareGroup, plainly(shareBeat)}
)

var shareThemes = []theme{
	{withTopic, slices.Concat(shareMemberMoves, shareMemberMoves, []move{offsetCommit, offsetFetch, consumerNext})},
	{withShareGroup, shareRecordMoves},
	{withShareGroup, slices.Concat(shareRecordMoves, shareRecordMoves, shareMemberMoves)},
}

func plainly(m move) move {
	return func(w *world, d *dice) call { return m(w, &dice{step: step{rolls: d.rolls}}) }
}

// plainProduce cannot end a connection, which would take its share sessions with it.
func plainProduce(w *world, d *dice) call {
	c := w.produceAs(nil, &dice{step: step{rolls: d.rolls}}, 12)
	c.request.(*kmsg.ProduceRequest).Acks = -1
	return c
}

func setShareGroup(w *world, d *dice) call {
	set := func(name, value string) kmsg.IncrementalAlterConfigsRequestResourceConfig {
		return kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: "share." + name, Value: &value}
	}
	request := &kmsg.IncrementalAlterConfigsRequest{Version: 1}
	request.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: w.group(),
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{pick(d,
			set("auto.offset.reset", "earliest"), set("auto.offset.reset", "earliest"),
			set("delivery.count.limit", "2"), set("delivery.count.limit", "3"),
			set("isolation.level", "read_committed"), set("renew.acknowledge.enable", "false"),
		)},
	}}
	return call{to: 1, request: request}
}

// sharer is a consumer of a share group.
type sharer struct {
	id                   string
	epoch, previousEpoch int32

	// Its session reads one partition, since Kafka loads several side by side and answers with the first.
	partition, sessionEpoch int32
	held                    []kmsg.ShareFetchResponseTopicPartitionAcquiredRecord
}

func (w *world) sharer(d *dice) *sharer {
	if w.sharers == nil {
		w.sharers = []*sharer{{id: "a"}, {id: "b"}, {id: "c", partition: 1}, {id: "d"}}
	}
	return w.sharers[pick(d, 0, 1, 0, 1, 2, 0, 1, 2, 3)]
}

func shareBeat(w *world, d *dice) call {
	m := w.sharer(d)
	request := &kmsg.ShareGroupHeartbeatRequest{
		Version: 1, GroupID: w.groupID(d), MemberID: twist(d, m.id, "", "stranger"),
		MemberEpoch: twist(d, pick(d, m.epoch, m.epoch, m.epoch, m.previousEpoch), m.epoch+1, 0, -2),
	}
	if request.MemberEpoch == 0 || d.oneIn(4) {
		request.SubscribedTopicNames = twist(d, []string{w.own.name}, nil, []string{})
	}
	c := call{to: toCoordinator(d, groupCoordinator), request: request}
	return learning(c, func(r *kmsg.ShareGroupHeartbeatResponse) {
		switch r.ErrorCode {
		case code.FencedMemberEpoch, code.UnknownMemberID, code.GroupIDNotFound:
			m.previousEpoch, m.epoch = 0, 0
		case code.None:
			if r.MemberEpoch != m.epoch {
				m.previousEpoch, m.epoch = m.epoch, max(r.MemberEpoch, 0)
			}
		}
	})
}

func shareChange(w *world, d *dice) call {
	c := shareBeat(w, d)
	if request := c.request.(*kmsg.ShareGroupHeartbeatRequest); d.oneIn(3) {
		request.RackID = new(twist(d, "rack", ""))
	} else {
		request.SubscribedTopicNames = w.subscription(d)
	}
	return c
}

func shareLeave(w *world, d *dice) call {
	c := shareBeat(w, d)
	c.request.(*kmsg.ShareGroupHeartbeatRequest).MemberEpoch = -1
	return c
}

func shareGroupDescribe(w *world, d *dice) call {
	return call{to: toCoordinator(d, groupCoordinator), request: &kmsg.ShareGroupDescribeRequest{
		Version: 1, GroupIDs: w.groupIDs(d), IncludeAuthorizedOperations: d.oneIn(2),
	}}
}

// realPartitions is for DescribeShareGroupOffsets, which Kafka does not answer for a partition that a topic lacks.
func realPartitions(d *dice) []int32 {
	return pick(d, []int32{0}, []int32{0, 1}, []int32{1})
}

func describeShareOffsets(w *world, d *dice) call {
	asked := kmsg.DescribeShareGroupOffsetsRequestGroup{GroupID: w.realGroupID(d)}
	if t := w.anyTopic(d); d.oneIn(2) {
		asked.Topics = []kmsg.DescribeShareGroupOffsetsRequestGroupTopic{
			{Topic: t.name, Partitions: realPartitions(d)},
		}
	}
	return call{to: toCoordinator(d, groupCoordinator), lags: true, request: &kmsg.DescribeShareGroupOffsetsRequest{
		Version: d.version(0, 1), Groups: []kmsg.DescribeShareGroupOffsetsRequestGroup{asked},
	}}
}

// alterShareOffsets names no partition that a topic lacks: docs/share-groups.md says what Kafka makes of that.
func alterShareOffsets(w *world, d *dice) call {
	t := w.anyTopic(d)
	index := pick[int32](d, 0, 1)
	return call{to: toCoordinator(d, groupCoordinator), request: &kmsg.AlterShareGroupOffsetsRequest{
		GroupID: w.groupID(d),
		Topics: []kmsg.AlterShareGroupOffsetsRequestTopic{{
			Topic: t.name,
			Partitions: []kmsg.AlterShareGroupOffsetsRequestTopicPartition{
				{Partition: index, StartOffset: int64(d.roll(int(w.ends[index]) + 1))},
			},
		}},
	}}
}

func deleteShareOffsets(w *world, d *dice) call {
	return call{to: toCoordinator(d, groupCoordinator), request: &kmsg.DeleteShareGroupOffsetsRequest{
		GroupID: w.groupID(d), Topics: []kmsg.DeleteShareGroupOffsetsRequestTopic{{Topic: w.anyTopic(d).name}},
	}}
}

// probeShares first waits for the partitions that a heartbeat has had initialised in the background.
func (w *world) probeShares() []call {
	offsets := &kmsg.DescribeShareGroupOffsetsRequest{
		Version: 1,
		Groups:  []kmsg.DescribeShareGroupOffsetsRequestGroup{{GroupID: w.group()}, {GroupID: w.prefix + "other"}},
	}
	return []call{{to: groupCoordinator, request: offsets}, w.probeSharers()}
}

func (w *world) probeSharers() call {
	groups := []string{w.group(), w.prefix + "other"}
	return call{to: groupCoordinator, request: &kmsg.ShareGroupDescribeRequest{Version: 1, GroupIDs: groups}}
}

// hideShares takes the assignments out of an answer once the assignor has had several members to choose from. Nothing
// else depends on its choice, so the sequence can go on.
func (w *world) hideShares(response kmsg.Response) {
	switch r := response.(type) {
	case *kmsg.ShareGroupHeartbeatResponse:
		if r.ErrorCode == code.None && r.MemberEpoch > 0 && r.MemberID != nil {
			w.firstSharer = cmp.Or(w.firstSharer, *r.MemberID)
			w.hasRivals = w.hasRivals || *r.MemberID != w.firstSharer
		}
		if w.hasRivals {
			r.Assignment = nil
		}
	case *kmsg.ShareGroupDescribeResponse:
		for i := 0; w.hasRivals && i < len(r.Groups); i++ {
			for j := range r.Groups[i].Members {
				r.Groups[i].Members[j].Assignment.TopicPartitions = nil
			}
		}
	}
}

// emptyShareGroups makes all their members leave, and ends their sessions.
func (k *reference) emptyShareGroups(w *world) {
	for _, g := range k.ask(w.probeSharers()).Response.(*kmsg.ShareGroupDescribeResponse).Groups {
		for _, m := range g.Members {
			leave := &kmsg.ShareGroupHeartbeatRequest{Version: 1, GroupID: g.GroupID, MemberID: m.MemberID, MemberEpoch: -1}
			k.ask(call{to: groupCoordinator, request: leave})
		}
	}
	for _, m := range w.sharers {
		k.ask(call{to: w.leaderFor(m), request: &kmsg.ShareAcknowledgeRequest{
			Version: 2, GroupID: new(w.group()), MemberID: &m.id, ShareSessionEpoch: -1,
		}})
	}
}
