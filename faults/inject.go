package faults

import "time"

// API names an API, such as [APIOffsetCommit]. As text it is "offset-commit" or "OffsetCommit", in any letter case.
type API string

// APIRegistry aims an [Inject] at the schema registry. Its Error is then an HTTP status or a code of the registry.
const APIRegistry API = "registry"

// Code names an error code, such as [CodeNotCoordinator]. As text it is Kafka's name in any letter case, or a number.
type Code string

// Inject tampers with clients' requests of one API. It takes exactly one effect: Error, Delay,
// DropRequest, DropResponse, Hold or Throttle. It is hit by each request that it affects.
//
//	faults.Inject{API: faults.APIProduce, Error: faults.CodeNotEnoughReplicas, Topic: "orders", Count: 2}
type Inject struct {
	API API

	// Error answers with an error code. Topics, partitions and groups of the request that are not aimed at are served
	// as usual.
	Error Code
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
