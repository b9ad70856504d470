package core

import (
	"slices"
	"time"

	"github.com/ksim/ksim/faults"
)

func isSlowLoad(f *Fault) bool {
	_, ok := f.Spec.(faults.SlowLoad)
	return ok
}

// EndSlowLoad ends every slow-load fault.
func (c *Cluster) EndSlowLoad() {
	c.endFaults(isSlowLoad)
	c.Run()
}

// beginLoad returns how long a coordinator that starts now takes to load. The latest fault decides.
func (c *Cluster) beginLoad() time.Duration {
	for _, f := range slices.Backward(c.faults) {
		if slow, ok := f.Spec.(faults.SlowLoad); ok {
			f.hits++
			return slow.Takes
		}
	}
	return 0
}

// endSlowLoads finishes the loads that are under way, if nothing slows them any more.
func (p *process) endSlowLoads() {
	if !p.loadsSlowly || slices.ContainsFunc(p.cluster.faults, isSlowLoad) {
		return
	}
	p.loadsSlowly = false
	for _, h := range p.groupHosts() {
		if h.loading != nil {
			h.finishLoading()
		}
	}
	p.finishTxnLoads()
}

func (p *process) finishTxnLoads() {
	for _, h := range p.txnHosts() {
		if h.loading != nil {
			h.finishLoading()
		}
	}
}
