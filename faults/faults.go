// Package faults describes what can go wrong in a cluster, as plain values. Give one to
// broker.Cluster.Apply, and it lasts until it is removed, healed or over.
package faults

import "time"

// Fault is one of the types in this package.
type Fault interface{ isFault() }

// Besides broker ids, these can be an end of a Cut or a Latency.
const (
	Controller int32 = -2
	Clients    int32 = -3
)

// Stall stops brokers from fetching as followers, while they go on sending heartbeats. Nothing that
// is appended later reaches them. It is hit by each batch that a stalled follower misses.
type Stall struct {
	Brokers []int32
	// Topic limits the stall to one topic. Empty means all.
	Topic string
}

// Lag makes the records that brokers fetch as followers arrive late. It is hit by each late fetch.
type Lag struct {
	Brokers []int32
	By      time.Duration
}

// Isolate cuts each of the brokers off from all other brokers and the controller. Clients still
// reach them. Like the other network faults, it is hit by each message that it drops or delays.
type Isolate struct{ Brokers []int32 }

// Blackhole drops all that is sent to or by the brokers, clients' requests included. Connections
// stay open and silent.
type Blackhole struct{ Brokers []int32 }

// Cut drops the messages between two sides.
type Cut struct {
	From, To []int32
	// OneWay lets messages from To to From through.
	OneWay bool
}

// Latency delays each message between two sides, in both directions.
type Latency struct {
	From []int32
	// To is the other side. Empty means everyone, clients included.
	To    []int32
	Delay time.Duration
}

// FreezeMetadata keeps the controller's decisions from reaching the brokers, which go on sending
// heartbeats and act on what they last knew. It is hit by each decision that is withheld.
type FreezeMetadata struct{ Brokers []int32 }

// SlowLoad makes the group and transaction coordinators that load while it lasts take some cluster
// time, in which they answer COORDINATOR_LOAD_IN_PROGRESS. It is hit by each load. Its end finishes them.
type SlowLoad struct{ Takes time.Duration }

// Named gives a fault a name, by which steps can count its hits, wait for one, or heal it alone.
type Named struct {
	Name  string
	Fault Fault
}

// Timed ends a fault after some cluster time.
type Timed struct {
	For   time.Duration
	Fault Fault
}

func (Stall) isFault()          {}
func (Lag) isFault()            {}
func (Isolate) isFault()        {}
func (Blackhole) isFault()      {}
func (Cut) isFault()            {}
func (Latency) isFault()        {}
func (FreezeMetadata) isFault() {}
func (SlowLoad) isFault()       {}
func (Named) isFault()          {}
func (Timed) isFault()          {}
