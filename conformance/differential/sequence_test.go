//go:build differential

package differential

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"
)

// A move builds a request from what a cluster has answered so far, and from dice.
type move func(*world, *dice) call

// step is a request that names no id, epoch or offset. So one sequence can be put to both clusters,
// and still makes sense when steps are taken out of it.
type step struct {
	move  move
	rolls []byte
	// twists numbers the places at which the request departs from what a correct client would send.
	twists []int
}

const (
	rollsPerStep = 40
	twistPlaces  = 16
)

// dice hands out a step's choices. A roll of 0 is always the plainest.
type dice struct {
	step
	rolled, places int
}

func (d *dice) roll(sides int) int {
	d.rolled++
	return int(d.rolls[(d.rolled-1)%len(d.rolls)]) % sides
}

func (d *dice) oneIn(n int) bool { return d.roll(n) == n-1 }

// twisted passes a place at which the request may go wrong.
func (d *dice) twisted() bool {
	d.places++
	return slices.Contains(d.twists, (d.places-1)%twistPlaces)
}

func (d *dice) version(oldest, newest int16) int16 {
	return newest - int16(d.roll(int(newest-oldest+1)))
}

func pick[T any](d *dice, options ...T) T { return options[d.roll(len(options))] }

// twist returns the valid value, unless the step is twisted here.
func twist[T any](d *dice, valid T, others ...T) T {
	if other := pick(d, others...); d.twisted() {
		return other
	}
	return valid
}

// some builds a list of one to most entries, or if twisted an empty one.
func some[T any](d *dice, most int, entry func() T) []T {
	entries := []T{}
	for range twist(d, 1+d.roll(most), 0, most+1) {
		entries = append(entries, entry())
	}
	return entries
}

// call is a request and where it goes.
type call struct {
	to      int32
	client  string
	request kmsg.Request
	// learn, if set, takes from the response what later requests need.
	learn func(kmsg.Response)
	// lags marks a request that changes nothing, and whose answer Kafka brings up to date in the background.
	lags bool
}

func learning[R kmsg.Response](c call, learn func(R)) call {
	c.learn = func(response kmsg.Response) { learn(response.(R)) }
	return c
}

// theme is a mix of moves. Few kinds in one sequence reach deeper than all at once. A move that is
// listed again comes more often.
type theme struct {
	opening []move
	moves   []move
}

var (
	dataMoves     = []move{produce, produce, produce, fetch, fetch, fetchInSession, listOffsets, offsetForLeaderEpoch, deleteRecords, describeProducers}
	offsetMoves   = []move{offsetCommit, offsetCommit, offsetFetch, offsetFetch, offsetDelete, describeGroups, consumerGroupDescribe, listGroups, deleteGroups}
	classicMoves  = []move{classicNext, classicNext, classicNext, classicNext, classicNext, classicNext, joinGroup, syncGroup, heartbeat, leaveGroup}
	consumerMoves = []move{consumerNext, consumerNext, consumerNext, consumerNext, consumerNext, consumerNext, consumerChange, consumerChange, consumerLeave}
	streamsMoves  = []move{streamsNext, streamsNext, streamsNext, streamsNext, streamsNext, streamsNext, streamsChange, streamsChange, streamsLeave}
	txnMoves      = []move{txnNext, txnNext, txnNext, txnNext, txnNext, initProducerID, addPartitions, addOffsets, txnOffsetCommit, endTxn, describeTransactions, listTransactions}
	adminMoves    = []move{createTopics, deleteTopics, createPartitions, alterConfigs, incrementalAlterConfigs, describeConfigs, metadata, describeTopicPartitions, findCoordinator, electLeaders, reassign}
	withTopic     = []move{createOwnTopic}
)

var coreThemes = []theme{
	{withTopic, dataMoves},
	{nil, slices.Concat(classicMoves, classicMoves, offsetMoves)},
	{nil, slices.Concat(consumerMoves, consumerMoves, offsetMoves)},
	{nil, slices.Concat(classicMoves, consumerMoves, []move{offsetCommit, offsetFetch, describeGroups, listGroups})},
	{withTopic, slices.Concat(txnMoves, txnMoves, dataMoves, []move{writeTxnMarkers})},
	{nil, slices.Concat(txnMoves, offsetMoves, []move{txnOffsetCommit, txnOffsetCommit, classicNext, classicNext, consumerNext, consumerNext})},
	{withTopic, slices.Concat(dataMoves, adminMoves, offsetMoves, classicMoves, consumerMoves, txnMoves)},
	{withTopic, slices.Concat(adminMoves, dataMoves)},
}

var streamsThemes = []theme{
	{nil, slices.Concat(streamsMoves, streamsMoves, streamsMoves, offsetMoves, []move{streamsGroupDescribe, classicNext, consumerNext})},
	{withTopic, slices.Concat(streamsMoves, streamsMoves, []move{offsetCommit, txnNext, txnNext, txnOffsetCommit, createPartitions, deleteTopics})},
}

var themesByArea = map[string][]theme{
	"core": coreThemes, "cluster": {{nil, clusterMoves}}, "streams": streamsThemes, "share": shareThemes,
}

// evenly draws a number below n. rapid's own integers lean towards 0, which would starve what is listed last.
func evenly(t *rapid.T, n int) (number int) {
	for range 10 {
		if number *= 2; rapid.Bool().Draw(t, "bit") {
			number++
		}
	}
	return number % n
}

var sequences = rapid.Custom(func(t *rapid.T) (steps []step) {
	var mixes []theme
	for area := range strings.SplitSeq(*areas, ",") {
		mixes = append(mixes, themesByArea[area]...)
	}
	mix, mostTwists := mixes[evenly(t, len(mixes))], 1+evenly(t, 3)
	moves := slices.Clone(mix.opening)
	for range 20 + evenly(t, 50) {
		moves = append(moves, mix.moves[evenly(t, len(mix.moves))])
	}
	for _, m := range moves {
		s := step{move: m, rolls: rapid.SliceOfN(rapid.Byte(), rollsPerStep, rollsPerStep).Draw(t, "rolls")}
		for range evenly(t, mostTwists+1) {
			s.twists = append(s.twists, evenly(t, twistPlaces))
		}
		steps = append(steps, s)
	}
	return steps
})
