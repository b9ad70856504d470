package node

import (
	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/core/effects"
)

var fullDisks = effects.Define(effects.Kind[faults.FillDisk]{
	Brokers: func(s faults.FillDisk) []int32 { return s.Brokers },
})

// DiskIsFull reports whether the broker's next write will fail.
func (n *Node) DiskIsFull() bool { return fullDisks.On(&n.Env.Faults, n.ID) != nil }

// tryWrite reports whether the disk takes a write. If not, the process halts, once it has answered for that write.
func (p *Process) tryWrite() bool {
	full := fullDisks.On(&p.Env.Faults, p.ID)
	if full == nil {
		return true
	}
	full.Hit()
	p.Queue.After(&p.Scope, 0, func() {
		p.set.Observer.Crashed(p.Node)
		p.End(false, "halts: its disk is full")
		p.startAfter(full)
	})
	return false
}

// tryStart reports whether the disk lets the broker start.
func (n *Node) tryStart() bool {
	full := fullDisks.On(&n.Env.Faults, n.ID)
	if full != nil {
		full.Hit()
		n.Notice("cannot start: its disk is full; heal frees it")
		n.startAfter(full)
	}
	return full == nil
}

// startAfter stands for the supervisor that keeps restarting a halted broker, and succeeds once there is room.
func (n *Node) startAfter(full *effects.Fault) {
	incarnation := n.Incarnations
	start := func() {
		n.Env.Queue.After(nil, 0, func() {
			if n.Incarnations == incarnation && n.set.Find(n.ID) == n {
				n.Restart()
			}
		})
	}
	if full.Ended() {
		start()
	} else {
		full.OnEnd(start)
	}
}
