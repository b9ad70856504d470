package coordinator

import (
	"time"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/sharestate"
	"github.com/ksim/ksim/replication"
)

// Shares is the share coordinator. It keeps nothing for clients, which never talk to it.
var Shares = &Kind[sharestate.Coordinator]{
	Topic: metadata.ShareStateTopic,
	load: func(h *Host[sharestate.Coordinator]) {
		h.Machine = sharestate.New(&shareLog{Host: h}, sharestate.Replay(h.Replica.Log.Batches()))
	},
	resign:             func(*sharestate.Coordinator) {},
	topicDeleted:       (*sharestate.Coordinator).TopicDeleted,
	expireDisconnected: func(*sharestate.Coordinator) {},
}

// shareLog is a host as the share coordinator needs it.
type shareLog struct {
	*Host[sharestate.Coordinator]
	willPrune bool
}

func (h *shareLog) Store(r batch.Record) (refusal int16) {
	r.Timestamp = h.proc.Env.NowMillis()
	b := batch.Build(batch.Options{}, r)
	if replication.CheckSize(b, h.Replica.Log.Config) != nil {
		return code.UnknownServerError
	}
	if !h.Replica.AppendOwn(b) {
		return code.NotCoordinator
	}
	if !h.willPrune {
		h.willPrune = true
		interval := h.proc.Setting("share.coordinator.state.topic.prune.interval.ms").Millis()
		h.proc.Queue.After(&h.proc.Scope, interval, h.prune)
	}
	return code.None
}

// prune moves the log's start, since the topic is neither compacted nor limited by retention.
func (h *shareLog) prune() {
	if h.Resigned {
		return
	}
	end := h.Replica.Log.End()
	h.Machine.Snapshot(func(refusal int16) {
		if refusal == code.None {
			h.Replica.TrimTo(end)
		}
	})
	h.willPrune = false
}

func (h *shareLog) AfterCommit(done func(refusal int16)) {
	h.afterCommit("share.coordinator.write.timeout.ms", done)
}

func (h *shareLog) Exists(key sharestate.Key) bool {
	return h.proc.Image.TopicByID(key.Topic).Partition(key.Index) != nil
}

// A broker tries a share coordinator so often, and doubles its pause each time.
const (
	shareAttempts   = 5
	firstSharePause = time.Second
)

// AskShares runs ask on the coordinator of a share partition, wherever that is, and brings its answer back to done.
// It tries again while the coordinator is out of reach, if the caller still wants that. done never runs at once.
func AskShares(
	p *node.Process, key sharestate.Key, wanted func() bool,
	ask func(c *sharestate.Coordinator, answer func(refusal int16)), done func(refusal int16),
) {
	attempts := 0
	var attempt func()
	answered := func(outcome int16) {
		switch outcome {
		case code.NotCoordinator, code.CoordinatorNotAvailable, code.CoordinatorLoadInProgress, code.NetworkException,
			code.UnknownTopicOrPartition: // the coordinator's metadata may be behind
			p.Queue.After(&p.Scope, firstSharePause<<(attempts-1), func() {
				switch {
				case attempts < shareAttempts && wanted():
					attempt()
				case outcome == code.UnknownTopicOrPartition:
					done(outcome)
				default:
					done(code.CoordinatorNotAvailable)
				}
			})
		default:
			done(outcome)
		}
	}
	attempt = func() {
		attempts++
		if p.Image.Topic(Shares.Topic) == nil {
			p.AutoCreate(Shares.Topic)
		}
		leader := BrokerOf(p, Shares.Topic, key.String())
		if leader == nil {
			answered(code.CoordinatorNotAvailable)
			return
		}
		p.CallPeer(leader.ID, func(peer *node.Process, answer func(int16)) {
			if c, refusal := Shares.Find(peer, key.String()); c == nil {
				answer(refusal)
			} else {
				ask(c, answer)
			}
		}, answered)
	}
	AwaitTopic(p, Shares.Topic, attempt)
}

func (h groupLog) inOffice() bool { return !h.Resigned }

// InitializeShare and DeleteShare are a share group's way to the share coordinators.
func (h groupLog) InitializeShare(key sharestate.Key, epoch int32, start int64, chosen bool, done func(refusal int16)) {
	AskShares(h.proc, key, h.inOffice, func(c *sharestate.Coordinator, answer func(int16)) {
		if chosen {
			h.observer.ShareReset(key)
		}
		c.Initialize(key, epoch, start, answer)
	}, done)
}

func (h groupLog) DeleteShare(key sharestate.Key, done func(refusal int16)) {
	AskShares(h.proc, key, h.inOffice, func(c *sharestate.Coordinator, answer func(int16)) {
		h.observer.ShareReset(key)
		c.Delete(key, answer)
	}, done)
}

// ShareStateOf returns what is stored of a share partition, as its coordinator knows it or the next one will.
func ShareStateOf(nodes *node.Set, image *metadata.Image, key sharestate.Key) (s sharestate.State, known bool) {
	topic := image.Topic(Shares.Topic)
	if topic == nil {
		return s, false
	}
	part := bestStored(nodes, topic, PartitionOf(topic, key.String()))
	if h := Shares.On(part); h != nil && h.Machine != nil {
		s, known = h.Machine.States[key]
	} else if part != nil {
		s, known = sharestate.Replay(part.Log.Batches())[key]
	}
	return s, known
}
