package steps

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/simclient"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// maxRate is a record every microsecond.
const maxRate = 1_000_000

// pace takes rate=N, N/s, N/m or N/h, and returns the time from one to the next, or 0.
func (a *Args) pace() time.Duration {
	text, ok := a.Lookup("rate")
	if !ok {
		return 0
	}
	number, unit, _ := strings.Cut(strings.ToLower(text), "/")
	per := map[string]time.Duration{
		"": time.Second, "s": time.Second, "sec": time.Second, "m": time.Minute, "min": time.Minute, "h": time.Hour,
	}[unit]
	rate, err := strconv.ParseFloat(number, 64)
	if gap := float64(per) / rate; err == nil && gap >= float64(time.Second/maxRate) && gap <= float64(time.Hour) {
		return time.Duration(gap)
	}
	a.Failf("rate is a number per second, or such as 30/m, from 1/h to %d/s, not %q", maxRate, grammar.Shorten(text))
	return 0
}

// limit takes an option that is a duration from 1 ms to a day.
func (a *Args) limit(key string, fallback time.Duration) time.Duration {
	d := a.Span(key, fallback)
	if d < time.Millisecond || d > 24*time.Hour {
		a.Failf("%s must be from 1ms to 24h, not %v", key, d)
	}
	return d
}

// topicOrPartition takes TOPIC, TOPIC/P or TOPIC partition=P. Without a partition, the index is -1.
func (a *Args) topicOrPartition() grammar.PartitionName {
	word, ok := a.Lookup("topic")
	if !ok {
		word = a.Word("the topic's name")
	}
	name := grammar.PartitionName{
		Topic: word, Index: int32(a.Int("partition", simclient.AnyPartition, 0, math.MaxInt32)),
	}
	if strings.Contains(word, "/") {
		if name.Index != simclient.AnyPartition {
			a.Failf("the partition is given twice")
		}
		name = a.AsPartition(word)
	}
	if err := metadata.CheckTopicName(name.Topic); err != nil {
		a.Failf("%s", err.Message)
	}
	return name
}

// optionalName takes a word or name=N.
func (a *Args) optionalName() string {
	name := a.Text("name", "")
	if a.HasWord() && name == "" {
		return a.Word("")
	}
	return name
}
