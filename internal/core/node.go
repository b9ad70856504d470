package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/trace"
)

// node is a broker's machine: what lasts while its processes come and go.
type node struct {
	cluster   *Cluster
	id        int32
	static    config.Values
	tuning    config.Replication
	endpoints []metadata.Endpoint

	toController, fromClients route

	replicas replicaSet
	// cleanEpoch is the marker that a clean stop leaves on the disk, or -1.
	cleanEpoch   int64
	incarnations int
	// wiped says that it has ever lost its disk.
	wiped bool
	// impaired is why clients could not use it when the audit last looked.
	impaired string
	proc     *process // nil while the broker is down
}

func (c *Cluster) addNode() (*node, error) {
	if len(c.nodes) >= MaxBrokers {
		return nil, fmt.Errorf("a cluster has at most %d brokers", MaxBrokers)
	}
	c.lastBrokerID++
	id := c.lastBrokerID
	endpoints, err := c.options.Network.Allocate(id)
	if err != nil {
		c.lastBrokerID--
		return nil, err
	}
	n := &node{cluster: c, id: id, static: c.staticFor(id), endpoints: endpoints, cleanEpoch: -1}
	if len(c.nodes) > 0 && len(c.perBroker[id])+len(c.perBroker[c.nodes[0].id]) == 0 {
		n.tuning = c.nodes[0].tuning
	} else {
		n.tuning = config.Levels{Static: n.static}.Replication()
	}
	n.toController, n.fromClients = c.route(id, faults.Controller), c.route(faults.Clients, id)
	c.nodes = append(c.nodes, n)
	n.start()
	return n, nil
}

// node returns a broker, or nil.
func (c *Cluster) node(id int32) *node {
	if i, ok := slices.BinarySearchFunc(c.nodes, id, func(n *node, id int32) int { return cmp.Compare(n.id, id) }); ok {
		return c.nodes[i]
	}
	return nil
}

// serving returns the process of a broker that accepts connections, or nil.
func (c *Cluster) serving(id int32) *process {
	if n := c.node(id); n != nil && n.proc != nil && n.proc.serving {
		return n.proc
	}
	return nil
}

func (n *node) record(what string) {
	n.cluster.Record(trace.Event{Kind: trace.Broker, Broker: n.id, Note: what})
}

// BrokerIDs lists the brokers, running or not.
func (c *Cluster) BrokerIDs() []int32 {
	ids := make([]int32, len(c.nodes))
	for i, n := range c.nodes {
		ids[i] = n.id
	}
	return ids
}

// CheckBrokers returns an error unless there is at least one id and all of them are brokers.
func (c *Cluster) CheckBrokers(ids ...int32) error {
	if len(ids) == 0 {
		return errors.New("no broker was named")
	}
	for _, id := range ids {
		if c.node(id) == nil {
			return fmt.Errorf("there is no broker %d; the brokers are %s", id, trace.IDs(c.BrokerIDs()))
		}
	}
	return nil
}
