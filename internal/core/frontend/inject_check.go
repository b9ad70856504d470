package frontend

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/effects"
	"github.com/ksim/ksim/internal/suggest"
)

// An injected fault is checked only by Injector.Add, since that takes the table of APIs.
var _ = effects.Define(effects.Kind[faults.Inject]{
	Brokers: func(s faults.Inject) []int32 { return s.Brokers },
	Check:   func(faults.Inject, effects.Cluster) error { return nil },
})

// CheckInject finds the mistakes in a fault that do not depend on a cluster's brokers and topics.
func (t *Table) CheckInject(s faults.Inject) error {
	_, err := t.newInjection(s)
	return err
}

func (t *Table) newInjection(s faults.Inject) (*injection, error) {
	a, err := t.Find(string(s.API))
	if err != nil {
		return nil, err
	}
	s.Brokers, s.Partitions = slices.Clone(s.Brokers), slices.Clone(s.Partitions)
	in := &injection{Inject: s, api: a, target: target{group: s.Group, topic: s.Topic, partitions: s.Partitions}}
	if s.Error != "" {
		if in.code, err = ErrorCode(string(s.Error)); err == nil && in.code == code.None {
			err = fmt.Errorf("the code %s means success; give an error, such as REQUEST_TIMED_OUT", s.Error)
		}
		in.target.topicsOnly = a.Refusals.OnTopics != nil && a.Refusals.OnTopics(in.code)
	}
	return in, cmp.Or(err, in.checkEffect(), in.checkLimits(), in.checkAim())
}

// ErrorCode reads the name or number of an error, which may be NONE.
func ErrorCode(word string) (int16, error) {
	found, ok := code.ByName(word)
	if !ok {
		number, err := strconv.ParseInt(word, 10, 16)
		if errors.Is(err, strconv.ErrRange) {
			return 0, fmt.Errorf("an error code has 16 bits, and %.200s does not fit", word)
		} else if err != nil {
			return 0, fmt.Errorf("there is no error code %.200q%s",
				word, suggest.Hint(word, code.Names()))
		}
		found = int16(number)
	}
	return found, nil
}

func (in *injection) checkEffect() error {
	chosen := 0
	for _, given := range []bool{
		in.Error != "", in.Delay != 0, in.DropRequest, in.DropResponse, in.Hold, in.Throttle != 0,
	} {
		if given {
			chosen++
		}
	}
	_, throttles := in.api.Key.Response().(kmsg.ThrottleResponse)
	switch {
	case chosen != 1:
		return fmt.Errorf(
			"inject takes exactly one of error=CODE, delay=D, drop=request, drop=response, hold and throttle=D, not %d",
			chosen,
		)
	case in.DropRequest && in.AfterApply:
		return errors.New("a dropped request is never applied; drop=response applies it first")
	case in.Throttle != 0 && !throttles:
		return fmt.Errorf("a response to %s has no throttle time; delay=D slows it down", in.api.Key.Name())
	case in.Delay != 0 || in.Throttle != 0:
		return effects.CheckDelay(in.Delay + in.Throttle)
	}
	return nil
}

func (in *injection) checkLimits() error {
	switch {
	case in.Count < 0:
		return fmt.Errorf("a count must be at least 1, not %d", in.Count)
	case !(in.Chance >= 0 && in.Chance <= 1):
		return fmt.Errorf("a chance lies between 0 and 1, such as 0.25, not %v", in.Chance)
	}
	return nil
}

func (in *injection) checkAim() error {
	var what string
	switch shape := in.api.Shape; {
	case in.Group != "" && len(shape.Group) == 0:
		what = "group"
	case in.Topic != "" && len(shape.Topic)+len(shape.TopicID) == 0:
		what = "topic"
	case len(in.Partitions) > 0 && len(shape.Partition) == 0:
		what = "partition"
	default:
		return nil
	}
	return fmt.Errorf("a request of %s names no %s, so %[2]s= would never match", in.api.Key.Name(), what)
}

func (in *injection) checkAgainst(c effects.Cluster) error {
	if len(in.Brokers) > 0 {
		if err := c.CheckBrokers(in.Brokers...); err != nil {
			return err
		}
	}
	for _, index := range in.Partitions {
		if in.Topic != "" {
			if err := c.CheckPartition(in.Topic, index); err != nil {
				return err
			}
		} else if index < 0 {
			return fmt.Errorf("partitions count from 0, so there is no partition %d", index)
		}
	}
	if in.Topic == "" || in.api.Refusals.NamesNewTopics {
		return nil
	}
	return c.CheckTopic(in.Topic)
}
