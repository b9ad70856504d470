package core

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/trace"
)

// BrokerView is a broker as an observer of the whole cluster sees it.
type BrokerView struct {
	ID int32 `json:"id"`
	// State is "running", "starting", "paused" or "down".
	State      string `json:"state"`
	Fenced     bool   `json:"fenced"`
	DiskFailed bool   `json:"disk_failed"`
	// Address is what it advertises on the first listener.
	Address string `json:"address"`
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

// ParkedView is a client's request that a broker has taken and not answered.
type ParkedView struct {
	Broker   int32  `json:"broker"`
	API      string `json:"api"`
	ClientID string `json:"client_id"`
	// Partitions are those that it waits on, as TOPIC/P.
	Partitions []string `json:"partitions"`
}

// Brokers describes every broker.
func (c *Cluster) Brokers() []BrokerView {
	views := make([]BrokerView, len(c.nodes))
	for i, n := range c.nodes {
		v := BrokerView{ID: n.id, State: "down", Fenced: c.controller.Image().Unfenced(n.id) == nil, Address: n.endpoints[0].String()}
		if p := n.proc; p != nil {
			v.State, v.DiskFailed = p.state(), p.diskFailed
		}
		views[i] = v
	}
	return views
}

func (p *process) state() string {
	switch {
	case p.scope.Paused():
		return "paused"
	case !p.serving:
		return "starting"
	}
	return "running"
}

// Metadata returns the controller's metadata, which the caller must not modify or keep.
func (c *Cluster) Metadata() *metadata.Image { return c.controller.Image() }

// Partition describes one partition.
func (c *Cluster) Partition(name string, index int32) (PartitionView, error) {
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
		r := c.replicaView(state.Leader, partitionKey{topic.ID, index})
		v.LogStart, v.HighWatermark, v.LogEnd = r.LogStart, r.HighWatermark, r.LogEnd
	}
	return v, nil
}

// stored returns what a broker's disk has of a partition, or nil.
func (c *Cluster) stored(broker int32, key partitionKey) *partition {
	if n := c.node(broker); n != nil {
		return n.replicas.get(key)
	}
	return nil
}

func (c *Cluster) replicaView(broker int32, key partitionKey) ReplicaView {
	part := c.stored(broker, key)
	if part == nil {
		return ReplicaView{Broker: broker}
	}
	log := part.log
	return ReplicaView{Broker: broker, LogStart: log.Start(), HighWatermark: log.HighWatermark(), LogEnd: log.End(), Flushed: log.Flushed(c.Now())}
}

// Replica describes a broker's log of a partition, running or not, and returns its batches.
func (c *Cluster) Replica(name string, index, broker int32) (ReplicaView, []*batch.Batch, error) {
	topic, err := c.findPartition(name, index)
	if err == nil {
		err = c.CheckBrokers(broker)
	}
	if err != nil {
		return ReplicaView{}, nil, err
	}
	key := partitionKey{topic.ID, index}
	if part := c.stored(broker, key); part != nil {
		return c.replicaView(broker, key), part.log.Batches(), nil
	}
	if replicas := topic.Partitions[index].Replicas; !slices.Contains(replicas, broker) {
		return ReplicaView{}, nil, fmt.Errorf("broker %d is no replica of %s/%d; its replicas are %s", broker, name, index, trace.IDs(replicas))
	}
	return ReplicaView{Broker: broker}, nil, nil
}

// Parked lists the requests that are waiting for their answer, by broker and age of connection. Those
// that a paused broker has not read, or that a fault keeps after their connection closed, come last.
func (c *Cluster) Parked() []ParkedView {
	views := []ParkedView{}
	detained := c.detainedRequests()
	for _, n := range c.nodes {
		if n.proc == nil {
			continue
		}
		var requests []*Request
		for _, conn := range n.proc.connections() {
			if r := conn.current; r != nil && r.Body != nil {
				requests = append(requests, r)
			}
		}
		unread := len(requests)
		for _, e := range n.proc.inbox {
			if m, ok := e.message.(*requestMessage); ok && !m.conn.closed {
				requests = append(requests, (*Request)(m))
			}
		}
		for _, r := range detained {
			if r.conn.proc == n.proc && !slices.Contains(requests, r) {
				requests = append(requests, r)
			}
		}
		for i, r := range requests {
			v := ParkedView{Broker: n.id, API: kmsg.NameForKey(r.Body.Key()), ClientID: r.ClientID, Partitions: r.waitsOn()}
			if i >= unread || slices.Contains(detained, r) {
				v.Partitions = r.partitionNames()
			}
			views = append(views, v)
		}
	}
	return views
}

func (r *Request) partitionNames() []string {
	names := []string{}
	for _, s := range r.subjects() {
		if s.partition != noPartition {
			names = append(names, fmt.Sprintf("%s/%d", s.topic, s.partition))
		}
	}
	return names
}

func (r *Request) waitsOn() []string {
	names := []string{}
	if r.waiter != nil {
		for _, part := range r.waiter.partitions {
			names = append(names, fmt.Sprintf("%s/%d", part.topic, part.key.index))
		}
	}
	return names
}

// EachBroker is Brokers for a caller that asks often and needs no addresses.
func (c *Cluster) EachBroker(visit func(id int32, state string, diskFailed bool)) {
	for _, n := range c.nodes {
		if p := n.proc; p != nil {
			visit(n.id, p.state(), p.diskFailed)
		} else {
			visit(n.id, "down", false)
		}
	}
}
