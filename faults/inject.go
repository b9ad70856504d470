package faults

import "time"

// Inject tampers with clients' requests of one API. It takes exactly one effect: Error, Delay,
// DropRequest, DropResponse, Hold or Throttle. It is hit by each request that it affects.
//
//	faults.Inject{API: "produce", Error: "NOT_ENOUGH_REPLICAS", Topic: "orders", Count: 2}
type Inject struct {
	// API is a name such as "produce", "offset-commit" or "OffsetCommit", in any letter case.
	API string

	// Error answers with an error code, given by Kafka's name in any letter case or by number. Topics,
	// partitions and groups of the request that are not aimed at are served as usual.
	Error string
	// Delay keeps the request waiting for some cluster time.
	Delay time.Duration
	// DropRequest closes the connection before the request takes effect, and DropResponse after.
	DropRequest, DropResponse bool
	// Hold keeps the request waiting until it is released or the fault ends.
	Hold bool
	// Throttle puts a throttle time in the response, and mutes the connection for that long.
	Throttle time.Duration

	// AfterApply lets the request take effect first, so that Error, Delay or Hold meets its response.
	AfterApply bool

	// Brokers, Topic, Partitions, Client (a client id) and Group aim the fault. Empty means any.
	Brokers    []int32
	Topic      string
	Partitions []int32
	Client     string
	Group      string

	// Count ends the fault after so many hits. Zero means no limit.
	Count int
	// Chance is the probability that a request which is aimed at is hit. Zero means always.
	Chance float64
}

func (Inject) isFault() {}
