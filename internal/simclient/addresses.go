package simclient

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/metadata"
)

// addressed is a cluster whose brokers can move.
type addressed interface {
	// Address is where a broker listens now.
	Address(broker int32) metadata.Endpoint
	// Balanced lists the brokers to which a load balancer leads now, if there is one.
	Balanced() []int32
}

// addressBook is where a client believes that the brokers are. A client without one finds them wherever they move.
type addressBook struct {
	cluster addressed
	known   map[int32]metadata.Endpoint
}

// newAddressBook begins with the bootstrap addresses.
func newAddressBook(cluster Cluster) *addressBook {
	moving, ok := cluster.(addressed)
	if !ok {
		return nil
	}
	b := &addressBook{moving, map[int32]metadata.Endpoint{}}
	for _, id := range cluster.BrokerIDs() {
		b.known[id] = moving.Address(id)
	}
	return b
}

func (b *addressBook) leadsTo(broker int32) bool {
	return b == nil || b.known[broker] == b.cluster.Address(broker)
}

func (b *addressBook) learn(brokers []kmsg.MetadataResponseBroker) {
	for i := 0; b != nil && i < len(brokers); i++ {
		b.known[brokers[i].NodeID] = metadata.Endpoint{Host: brokers[i].Host, Port: brokers[i].Port}
	}
}

// rebootstrap is for a client that can reach no broker. Only a load balancer can tell it anything new.
func (b *addressBook) rebootstrap() {
	if b == nil {
		return
	}
	for _, id := range b.cluster.Balanced() {
		b.known[id] = b.cluster.Address(id)
	}
}
