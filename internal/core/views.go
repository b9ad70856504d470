package core

import (
	"fmt"
	"slices"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/trace"
	"github.com/ksim/ksim/replication"
)

// views shows the cluster to an observer of the whole. It changes nothing.
type views struct {
	nodes      *node.Set
	controller *controller.Controller
	listeners  []string
}

// BrokerView is a broker as an observer of the whole cluster sees it.
type BrokerView struct {
	ID int32 `json:"id"`
	// State is "running", "starting", "paused" or "down".
	State      string `json:"state"`
	Fenced     bool   `json:"fenced"`
	DiskFailed bool   `json:"disk_failed"`
	// Address is what it advertises on the first listener.
	Address string `json:"address"`
	// KafkaVersion is the release that it stands in for.
	KafkaVersion string `json:"kafka_version"`
}

// PartitionView is a partition as the controller has decided it. The ISR and ELR are sorted.
type PartitionView struct {
	Topic       string  `json:"topic"`
	Partition   int32   `json:"partition"`
	Leader      int32   `json:"leader"`
	LeaderEpoch int32   `json:"leader_epoch"`
	Replicas    []int32 `json:"replicas"`
	ISR         []int32 `json:"isr"`
	ELR         []int32 `json:"elr"`
	// The offsets are the leader's, or -1 if there is none.
	LogStart      int64 `json:"log_start"`
	HighWatermark int64 `json:"high_watermark"`
	LogEnd        int64 `json:"log_end"`
}

// ReplicaView is one broker's log of a partition.
type ReplicaView struct {
	Broker        int32 `json:"broker"`
	LogStart      int64 `json:"log_start"`
	HighWatermark int64 `json:"high_watermark"`
	LogEnd        int64 `json:"log_end"`
	// Flushed is the end of what would survive a power loss.
	Flushed int64 `json:"flushed"`
}

// Brokers describes every broker.
func (c *views) Brokers() []BrokerView {
	views := make([]BrokerView, len(c.nodes.All()))
	for i, n := range c.nodes.All() {
		v := BrokerView{
			ID: n.ID, State: n.State(), Fenced: c.controller.Image().Unfenced(n.ID) == nil,
			Address: n.Endpoints[0].String(), KafkaVersion: n.Kafka.Name,
		}
		if p := n.Proc; p != nil {
			v.DiskFailed = p.DiskFailed
		}
		views[i] = v
	}
	return views
}

// Metadata returns the controller's metadata, which the caller must not modify or keep.
func (c *views) Metadata() *metadata.Image { return c.controller.Image() }

// Partition describes one partition.
func (c *views) Partition(name string, index int32) (PartitionView, error) {
	topic, err := c.findPartition(name, index)
	if err != nil {
		return PartitionView{}, err
	}
	state := topic.Partitions[index]
	sorted := func(ids []int32) []int32 {
		ids = append([]int32{}, ids...)
		slices.Sort(ids)
		return ids
	}
	v := PartitionView{
		Topic: name, Partition: index, Leader: state.Leader, LeaderEpoch: state.LeaderEpoch,
		Replicas: slices.Clone(state.Replicas), ISR: sorted(state.ISR), ELR: sorted(state.ELR),
		LogStart: -1, HighWatermark: -1, LogEnd: -1,
	}
	if state.Leader != metadata.NoBroker {
		v.LogStart, v.HighWatermark, v.LogEnd = 0, 0, 0
		if log := c.leaderLog(topic, index); log != nil {
			v.LogStart, v.HighWatermark, v.LogEnd = log.Start(), log.HighWatermark(), log.End()
		}
	}
	return v, nil
}

// leaderLog returns the elected leader's, or nil. One that has died shows what it had committed, not its checkpoint.
func (c *views) leaderLog(topic *metadata.Topic, index int32) *replication.Log {
	switch part := c.nodes.Stored(topic.Partitions[index].Leader, node.Key{TopicID: topic.ID, Index: index}); {
	case part == nil:
		return nil
	case part.Leader == nil:
		return part.Log.WithUnknownCommits(0)
	default:
		return part.Log
	}
}

func (c *views) replicaView(broker int32, key node.Key) ReplicaView {
	part := c.nodes.Stored(broker, key)
	if part == nil {
		return ReplicaView{Broker: broker}
	}
	log := part.Log
	return ReplicaView{
		Broker: broker, LogStart: log.Start(), HighWatermark: log.HighWatermark(), LogEnd: log.End(),
		Flushed: log.Flushed(c.nodes.Env.Queue.Now()),
	}
}

// Replica describes a broker's log of a partition, running or not, and returns its batches.
func (c *views) Replica(name string, index, broker int32) (ReplicaView, []*batch.Batch, error) {
	topic, err := c.findPartition(name, index)
	if err == nil {
		err = c.CheckBrokers(broker)
	}
	if err != nil {
		return ReplicaView{}, nil, err
	}
	key := node.Key{TopicID: topic.ID, Index: index}
	if part := c.nodes.Stored(broker, key); part != nil {
		return c.replicaView(broker, key), part.Log.Batches(), nil
	}
	if replicas := topic.Partitions[index].Replicas; !slices.Contains(replicas, broker) {
		return ReplicaView{}, nil, fmt.Errorf("broker %d is no replica of %s/%d; its replicas are %s",
			broker, name, index, trace.IDs(replicas))
	}
	return ReplicaView{Broker: broker}, nil, nil
}

// EachBroker is Brokers for a caller that asks often and needs no addresses.
func (c *views) EachBroker(visit func(id int32, state, release string, diskFailed bool)) {
	for _, n := range c.nodes.All() {
		visit(n.ID, n.State(), n.Kafka.Name, n.Proc != nil && n.Proc.DiskFailed)
	}
}

// DefaultTopic describes a topic as a broker would create it unasked.
func (c *views) DefaultTopic(name string) controller.TopicSpec {
	return node.DefaultTopic(name, c.controller.Levels(nil))
}

// BrokerSetting returns the value of a setting on a running broker.
func (c *views) BrokerSetting(broker int32, name string) config.Value {
	return c.nodes.Find(broker).Proc.Setting(name)
}

// ListenerSettings returns the settings of a running broker, as one of its listeners sees them.
func (c *views) ListenerSettings(broker int32, listener int) config.Listener {
	return config.Listener{Levels: c.nodes.Find(broker).Proc.Levels(nil), Name: c.listeners[listener]}
}

// PartitionsOf describes each partition of a topic.
func (c *views) PartitionsOf(name string) ([]PartitionView, error) {
	topic, err := c.findTopic(name)
	if err != nil {
		return nil, err
	}
	all := make([]PartitionView, len(topic.Partitions))
	for i := range all {
		all[i], _ = c.Partition(name, int32(i)) // it exists
	}
	return all, nil
}
