package workload

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/simclient"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// CommitOffset commits from outside the group. A target without a partition means partition 0.
func (all *Set) CommitOffset(group string, target grammar.PartitionName, offset int64) Workload {
	position := simclient.Position{Topic: target.Topic, Partition: max(target.Index, 0), Epoch: -1, Offset: offset}
	settings := simclient.ConsumerSettings{ClientID: "consumer", Group: group}
	return all.commit(nil, settings, []simclient.Position{position})
}

// CommitPositions commits for the last consumer of a group, or of any. A target, if it has a topic, limits that.
func (all *Set) CommitPositions(group string, target grammar.PartitionName, onlyHandled bool) (Workload, error) {
	r, err := all.readingFor(group)
	if err != nil {
		return nil, err
	}
	if target.Topic != "" && target.Topic != r.settings.Topic {
		return nil, fmt.Errorf("the group's last consumer read %s, not %s", r.settings.Topic, target.Topic)
	}
	positions := slices.DeleteFunc(r.positions(onlyHandled), func(p simclient.Position) bool {
		return target.Topic != "" && target.Index != simclient.AnyPartition && p.Partition != target.Index
	})
	settings := simclient.ConsumerSettings{ClientID: r.settings.ClientID, Group: r.settings.Group}
	return all.commit(r.consumer, settings, positions), nil
}

func (all *Set) readingFor(group string) (*Reading, error) {
	switch {
	case group == "" && (all.lastReading == nil || all.lastReading.settings.Group == ""):
		return nil, errors.New("there is nothing to commit: it takes a consume step with group=NAME first")
	case group == "":
		return all.lastReading, nil
	case all.readingOf[group] == nil:
		return nil, fmt.Errorf("there is nothing to commit: no consume step with group=%s has run",
			grammar.Shorten(group))
	}
	return all.readingOf[group], nil
}

// positions can stop short of the records that are not wholly handled.
func (r *Reading) positions(onlyHandled bool) []simclient.Position {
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
func (all *Set) commit(
	through *simclient.Consumer, settings simclient.ConsumerSettings, positions []simclient.Position,
) Workload {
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

func (c *committing) Result() *Outcome { return &c.Outcome }

func (c *committing) End(crash bool) {
	if crash && c.own != nil {
		c.own.Crash()
	}
}

func (c *committing) String() string {
	var places []string
	for _, p := range c.positions {
		places = append(places, fmt.Sprintf("%s/%d at %d", p.Topic, p.Partition, p.Offset))
	}
	switch list := grammar.Shorten(strings.Join(places, ", ")); {
	case len(places) == 0:
		return fmt.Sprintf("group %s: the consumer has no position to commit", c.group)
	case c.Failed > 0:
		return fmt.Sprintf("group %s: committing %s failed with %s", c.group, list, c.Error)
	default:
		return fmt.Sprintf("group %s: committed %s", c.group, list)
	}
}
