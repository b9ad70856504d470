package faults

import "time"

// FillDisk leaves no room on the brokers' disks. As in Kafka, a broker halts at its next write, which is an append or
// the periodic checkpoint, and cannot start. When the fault ends, the brokers that it has halted start again. It is
// hit by each write and start that fails.
type FillDisk struct{ Brokers []int32 }

// SlowDisk makes each append of the brokers take some cluster time, as leader and as follower, while they go on
// sending heartbeats. It is hit by each append. Its end finishes those that wait.
type SlowDisk struct {
	Brokers []int32
	Takes   time.Duration
}

// Skew sets the brokers' wall clocks ahead or, if By is negative, behind. Timestamp checks, LogAppendTime, retention
// and the expiry of producer ids go by that clock; timeouts do not. Of several on a broker the latest counts. It is
// hit by each batch that a broker checks or stamps.
type Skew struct {
	Brokers []int32
	By      time.Duration
}

func (FillDisk) isFault() {}
func (SlowDisk) isFault() {}
func (Skew) isFault()     {}
