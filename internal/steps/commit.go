package steps

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/simclient"
)

func init() {
	define(Definition{
		Verb: "commit", Group: Workloads, Usage: "[group=G] [handled | TOPIC/P offset=N] [background] [name=N]",
		Summary: "Commits the positions of the last consumer, or of the group's last: past all it has polled or, with handled, past the records that it has wholly handled. " +
			"With an offset, or once the consumer has closed, it commits from outside, which Kafka allows only while the group has no members.",
		Example: "commit group=billing orders/0 offset=0",
		Parse:   parseCommit,
	})
}

func parseCommit(a *Args) Action {
	m := a.manner()
	group, handled, offset := a.Text("group", ""), a.Flag("handled"), a.Int("offset", -1, 0, math.MaxInt64)
	var target PartitionName
	if group == "" && len(a.words) > 0 && (offset < 0 || len(a.words) > 1) {
		group = a.Word("")
	}
	if offset >= 0 || a.HasWord() {
		target = a.topicOrPartition()
	}
	if offset >= 0 && (group == "" || handled) {
		a.Failf("an offset goes with a group and a partition, as in: commit group=billing orders/0 offset=5")
	}
	return m.action(func(all *workloads) (workload, error) {
		if offset >= 0 {
			position := simclient.Position{Topic: target.Topic, Partition: max(target.Index, 0), Epoch: -1, Offset: offset}
			return all.commit(nil, simclient.ConsumerSettings{ClientID: "consumer", Group: group}, []simclient.Position{position}), nil
		}
		r, err := all.readingFor(group)
		if err != nil {
			return nil, err
		}
		if target.Topic != "" && target.Topic != r.settings.Topic {
			return nil, fmt.Errorf("the group's last consumer read %s, not %s", r.settings.Topic, target.Topic)
		}
		positions := slices.DeleteFunc(r.positions(handled), func(p simclient.Position) bool {
			return target.Topic != "" && target.Index != simclient.AnyPartition && p.Partition != target.Index
		})
		return all.commit(r.consumer, simclient.ConsumerSettings{ClientID: r.settings.ClientID, Group: r.settings.Group}, positions), nil
	})
}

func (all *workloads) readingFor(group string) (*reading, error) {
	switch {
	case group == "" && (all.lastReading == nil || all.lastReading.settings.Group == ""):
		return nil, errors.New("there is nothing to commit: it takes a consume step with group=NAME first")
	case group == "":
		return all.lastReading, nil
	case all.readingOf[group] == nil:
		return nil, fmt.Errorf("there is nothing to commit: no consume step with group=%s has run", shorten(group))
	}
	return all.readingOf[group], nil
}

// positions can stop short of the records that are not wholly handled.
func (r *reading) positions(onlyHandled bool) []simclient.Position {
	positions := r.consumer.Positions()
	for i, p := range positions {
		j := slices.IndexFunc(r.inHand, func(record simclient.Record) bool { return record.Partition == p.Partition })
		if onlyHandled && j >= 0 {
			positions[i].Offset, positions[i].Epoch = r.inHand[j].Offset, r.inHand[j].LeaderEpoch
		}
	}
	return positions
}

// committing is one run of a commit step.
type committing struct {
	Outcome
	group     string
	positions []simclient.Position
	// own is the consumer that was made for this commit, if any.
	own *simclient.Consumer
}

// commit goes through a consumer that is still open, or else through a new one.
func (all *workloads) commit(through *simclient.Consumer, settings simclient.ConsumerSettings, positions []simclient.Position) workload {
	c := &committing{Outcome: newOutcome(), group: settings.Group, positions: positions}
	if len(positions) == 0 {
		c.Done = true
		return c
	}
	if through == nil || through.Closed() {
		c.own = simclient.NewConsumer(all.cluster, settings, c)
		through = c.own
	}
	c.Sent = len(positions)
	through.Commit(positions, c.answered)
	return c
}

func (c *committing) answered(refusal int16) {
	if c.Done, c.Error = true, code.Name(refusal); refusal == code.None {
		last := c.positions[c.Sent-1]
		c.Acknowledged, c.Partition, c.Offset = c.Sent, last.Partition, last.Offset
	} else {
		c.Failed = c.Sent
	}
	if c.own != nil {
		c.own.Close()
	}
}

// Turn implements simclient.Application.
func (*committing) Turn() bool { return false }

// Closed implements simclient.Application.
func (*committing) Closed() {}

func (c *committing) outcome() *Outcome { return &c.Outcome }

func (c *committing) end(crash bool) {
	if crash && c.own != nil {
		c.own.Crash()
	}
}

func (c *committing) String() string {
	var places []string
	for _, p := range c.positions {
		places = append(places, fmt.Sprintf("%s/%d at %d", p.Topic, p.Partition, p.Offset))
	}
	switch list := shorten(strings.Join(places, ", ")); {
	case len(places) == 0:
		return fmt.Sprintf("group %s: the consumer has no position to commit", c.group)
	case c.Failed > 0:
		return fmt.Sprintf("group %s: committing %s failed with %s", c.group, list, c.Error)
	default:
		return fmt.Sprintf("group %s: committed %s", c.group, list)
	}
}
