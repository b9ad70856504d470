package search

import (
	"time"

	"github.com/ksim/ksim/internal/chaos"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/steps/grammar"
)

const shareStep = "consume orders share=workers"

// sharing writes records that a share group works off. It was promised that the group gets each of them, and none again
// once it has accepted it.
type sharing struct {
	producing
	groupSettings []grammar.Token
}

// defaults spare each run the elections of 100 partitions that nobody uses, and make the group one that reads all.
func (sharing) defaults() config.Values {
	return config.Values{
		"offsets.topic.num.partitions": "2", "share.coordinator.state.topic.num.partitions": "2",
		"share.auto.offset.reset": "earliest",
	}
}

func (w sharing) opening(dice chaos.Dice) []move {
	settings := grammar.Print("set-group", append([]grammar.Token{grammar.Word("workers")}, w.groupSettings...)...)
	// The wait is for the internal topics, which cannot be made with a broker down, and for the first assignment.
	return []move{{line: settings}, w.consumer(dice), {line: "advance 7s"}}
}

func (sharing) consumer(dice chaos.Dice) move {
	m := move{line: shareStep + " background"}
	m.offer(dice, "", "poll=3")
	m.offer(dice, "", "", "rate=1", "rate=12/m")
	return m
}

func (w sharing) draw(dice chaos.Dice) move {
	if dice.IntN(6) > 0 {
		return w.producing.draw(dice)
	}
	m := w.consumer(dice)
	m.options = append(m.options, "for="+chaos.Pick(dice, 8*time.Second, w.patience).String())
	m.offer(dice, "", "ack=reject", "ack=none")
	return m
}

// closing lets every lock run out.
func (sharing) closing() []string { return []string{"end", "advance 2m"} }

func (sharing) promises() []promise {
	return []promise{
		{nothingLost, Loss},
		{line: shareStep + " poll=100"},
		{"expect audit skipped=0", PassedOver},
		{"expect audit redelivered=0", Duplicate},
		{"expect group workers lag=0", Stuck},
	}
}
