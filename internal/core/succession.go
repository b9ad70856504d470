package core

import (
	"github.com/ksim/ksim/internal/metadata"
)

// Succeed prepares the options of a cluster that takes the place of another, whose clients live on. They must find
// none of their ids given out again, but for the cluster's own: a Java member that meets another stops for good. Leader
// epochs go on rising, which is how a consumer learns that the log has been cut back behind it.
func (o *Options) Succeed(old *Cluster) {
	o.Seed++
	o.FirstProducerID = old.UnusedProducerID()
	if !old.timekeeper.frontend.HadRealClients() {
		return
	}
	o.ClusterID = old.views.nodes.Env.ClusterID
	o.HadTransactions = o.HadTransactions || old.Metadata().Topic(metadata.TransactionsTopic) != nil
	o.FirstLeaderEpoch = old.controller.UnusedLeaderEpoch()
}

// AwaitOldProducers gives the transactional producers of an earlier cluster a coordinator, which tells them that it
// does not know them. They never look one up while they write, and without one a write can only be told to try again.
func (c *Cluster) AwaitOldProducers() {
	if !c.options.HadTransactions || c.Metadata().Topic(metadata.TransactionsTopic) != nil {
		return
	}
	for _, id := range c.BrokerIDs() {
		if p := c.views.nodes.Serving(id); p != nil {
			p.AutoCreate(metadata.TransactionsTopic)
			break
		}
	}
	c.Run()
}
