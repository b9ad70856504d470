package coordinator

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/sharegroup"
	"github.com/ksim/ksim/internal/streamsgroup"
	"github.com/ksim/ksim/replication"
)

// Groups is the coordinator of groups, on the offsets topic.
var Groups = &Kind[groups.Coordinator]{
	Topic:              metadata.OffsetsTopic,
	load:               loadGroups,
	loaded:             func(h *Host[groups.Coordinator]) { h.observer.GroupsLoaded(h.Replica, h.Machine) },
	resign:             (*groups.Coordinator).Resign,
	topicDeleted:       (*groups.Coordinator).TopicDeleted,
	expireDisconnected: (*groups.Coordinator).EvictDisconnected,
}

// guestTypes are the types of group that packages beside groups implement.
var guestTypes = []*groups.GuestType{sharegroup.Type, streamsgroup.Type}

func loadGroups(h *Host[groups.Coordinator]) {
	p, log := h.proc, h.Replica.Log
	h.Machine = groups.Replay(log.Batches(), log.HighWatermark(), func() *metadata.Image {
		return p.Image
	}, guestTypes...)
	h.Machine.Activate(groupLog{h}, groups.Environment{
		ClusterTime: p.Queue, ClientTime: &p.Env.ClientQueue, Scope: &p.Scope,
		Start: p.Env.Start, Random: p.Random, Settings: p.Levels(nil),
		Kafka: p.Kafka.Behaviour,
	})
}

// OfNamedGroup is Groups.Find for the requests in which a group's name cannot be empty.
func OfNamedGroup(p *node.Process, group string) (*groups.Coordinator, int16) {
	if group == "" {
		return nil, code.InvalidGroupID
	}
	return Groups.Find(p, group)
}

// groupLog is a host as the group coordinator needs it.
type groupLog struct{ *Host[groups.Coordinator] }

// Append stores a batch as acks=1 would: from Kafka 4.0 on, min ISR does not stop it.
func (h groupLog) Append(b *batch.Batch) (refusal int16) {
	if replication.CheckSize(b, h.Replica.Log.Config) != nil {
		return code.UnknownServerError
	}
	if h.proc.Kafka.GroupWritesNeedMinISR && h.Replica.Leader.UnderMin() {
		return code.CoordinatorNotAvailable
	}
	if !h.Replica.AppendOwn(b) {
		return code.NotCoordinator
	}
	return code.None
}

// HighWatermark returns the partition's.
func (h groupLog) HighWatermark() int64 { return h.Replica.Log.HighWatermark() }

// AfterCommit waits for the high watermark to reach the present log end.
func (h groupLog) AfterCommit(done func(refusal int16)) {
	h.afterCommit("offsets.commit.timeout.ms", done)
}

// Setting returns the value on this broker.
func (h groupLog) Setting(name string) config.Value { return h.proc.Setting(name) }

// GroupSetting returns a group's own value, or else the broker's.
func (h groupLog) GroupSetting(group, name string) config.Value {
	return h.proc.ResourceLevels(kmsg.ConfigResourceTypeGroupConfig, group).Value(config.Groups.Find(name))
}

// writeMarker goes through the group coordinator, which keeps the transaction's offsets pending.
func (h groupLog) writeMarker(m batch.Marker, done func(refusal int16)) {
	if h.Loading() {
		done(code.NotLeaderOrFollower)
		return
	}
	h.ready().EndTransaction(m, func(refusal int16) {
		if refusal == code.NotCoordinator || refusal == code.CoordinatorNotAvailable {
			refusal = code.NotLeaderOrFollower
		}
		done(refusal)
	})
}
