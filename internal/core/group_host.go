package core

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/trace"
	"github.com/ksim/ksim/replication"
)

func init() { newCoordinator[metadata.OffsetsTopic] = newGroupHost }

// groupHost joins a group coordinator to a partition of the offsets topic, while its broker leads that.
type groupHost struct {
	part *partition
	// groups is nil while it loads, and on an empty partition until a request comes.
	groups   *groups.Coordinator
	loading  *clock.Timer // set only while a slow load lasts
	resigned bool
}

func newGroupHost(part *partition) coordinator {
	h := &groupHost{part: part}
	p := part.proc
	if takes := p.cluster.beginLoad(); takes > 0 {
		h.loading, p.loadsSlowly = p.queue.After(&p.scope, takes, h.finishLoading), true
	} else {
		h.finishLoading()
	}
	return h
}

func (h *groupHost) finishLoading() {
	h.loading.Stop()
	if h.loading = nil; len(h.part.log.Batches()) > 0 {
		h.activate()
	} else {
		h.traceCommits()
	}
}

func (h *groupHost) activate() {
	p, log := h.part.proc, h.part.log
	h.groups = groups.Replay(log.Batches(), log.HighWatermark(), func() *metadata.Image { return p.image })
	h.groups.Activate(h, groups.Environment{
		ClusterTime: p.queue, ClientTime: &p.cluster.clientQueue, Scope: &p.scope,
		Start: p.cluster.options.Start, Random: p.random, Settings: p.levels(nil),
		Kafka: p.cluster.release.Behaviour,
	})
	h.traceCommits()
}

func (h *groupHost) resign() {
	h.resigned = true
	h.loading.Stop()
	if h.groups != nil {
		h.groups.Resign()
	}
}

func (h *groupHost) topicDeleted(name string, id metadata.TopicID) {
	if h.groups != nil {
		h.groups.TopicDeleted(name, id)
	}
}

// Append stores a batch as acks=1 would: from Kafka 4.0 on, min ISR does not stop it.
func (h *groupHost) Append(b *batch.Batch) (refusal int16) {
	if replication.CheckSize(b, h.part.log.Config) != nil {
		return code.UnknownServerError
	}
	if h.part.proc.cluster.release.GroupWritesNeedMinISR && h.part.leader.UnderMin() {
		return code.CoordinatorNotAvailable
	}
	h.part.append(b)
	return code.None
}

// HighWatermark returns the partition's.
func (h *groupHost) HighWatermark() int64 { return h.part.log.HighWatermark() }

// AfterCommit waits for the high watermark to reach the present log end.
func (h *groupHost) AfterCommit(done func(refusal int16)) {
	p, end := h.part.proc, h.part.log.End()
	try := func(expired bool) bool {
		switch {
		case h.resigned:
			done(code.NotCoordinator)
		case h.HighWatermark() >= end:
			done(code.None)
		case expired:
			done(code.CoordinatorNotAvailable)
		default:
			return false
		}
		return true
	}
	if !try(false) {
		p.wait([]*partition{h.part}, p.setting("offsets.commit.timeout.ms").Millis(), try)
	}
}

// Setting returns the value on this broker.
func (h *groupHost) Setting(name string) config.Value { return h.part.proc.setting(name) }

// GroupSetting returns a group's own value, or else the broker's.
func (h *groupHost) GroupSetting(group, name string) config.Value {
	return h.part.proc.resourceLevels(kmsg.ConfigResourceTypeGroupConfig, group).Value(config.Groups.Find(name))
}

// Note adds to the trace.
func (h *groupHost) Note(group, what string) {
	p := h.part.proc
	p.cluster.Record(trace.Event{Kind: trace.Group, Broker: p.id, Topic: group, Note: what})
}

// groupCoordinator returns the coordinator of a group if it is on this broker and ready, or else
// nil and the error for the client.
func (p *process) groupCoordinator(group string) (*groups.Coordinator, int16) {
	topic := p.image.Topic(metadata.OffsetsTopic)
	if topic == nil {
		return nil, code.NotCoordinator
	}
	h := p.replicas.get(partitionKey{topic.ID, coordinatorIndex(topic, group)}).groupHost()
	switch {
	case h == nil:
		return nil, code.NotCoordinator
	case h.loading != nil:
		return nil, code.CoordinatorLoadInProgress
	case h.groups == nil:
		h.activate()
	}
	return h.groups, code.None
}

// namedGroupCoordinator is groupCoordinator for the requests in which a group's name cannot be empty.
func (p *process) namedGroupCoordinator(group string) (*groups.Coordinator, int16) {
	if group == "" {
		return nil, code.InvalidGroupID
	}
	return p.groupCoordinator(group)
}

// groupHost returns nil unless this is a leading replica of the offsets topic. The replica may be nil.
func (part *partition) groupHost() *groupHost {
	if part == nil {
		return nil
	}
	h, _ := part.coordinator.(*groupHost)
	return h
}

// groupHosts returns those of all the partitions that this broker leads.
func (p *process) groupHosts() (hosts []*groupHost) {
	for _, part := range p.replicas.list {
		if h := part.groupHost(); h != nil {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

func (r *Request) groupCaller() groups.Caller {
	guard := r.guard(r.conn.proc.image)
	return groups.Caller{
		ClientID: r.ClientID, Host: r.conn.Host, Simulated: r.conn.Simulated, Connection: (*memberConn)(r.conn),
		MaySee: func(topic string) bool { return guard.allows(opDescribe, acl.Topic(topic)) },
	}
}

type memberConn Conn

// Open reports whether neither end has closed the connection.
func (conn *memberConn) Open() bool { return !conn.closed && !conn.gone }
