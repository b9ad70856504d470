package core

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/suggest"
)

// CheckInject finds the mistakes in a fault that do not depend on a cluster's brokers and topics.
func CheckInject(s faults.Inject) error {
	_, err := newInjection(s)
	return err
}

func newInjection(s faults.Inject) (*injection, error) {
	key, err := ServedAPI(s.API)
	if err != nil {
		return nil, err
	}
	s.Brokers, s.Partitions = slices.Clone(s.Brokers), slices.Clone(s.Partitions)
	in := &injection{Inject: s, key: key, target: target{group: s.Group, topic: s.Topic, partitions: s.Partitions}}
	if s.Error != "" {
		in.code, err = errorCode(s.Error)
		in.target.topicsOnly = belongsToTopics(key, in.code)
	}
	return in, cmp.Or(err, in.checkEffect(), in.checkLimits(), in.checkAim())
}

// prepareInjection checks a faults.Inject, and gives the fault what it needs to act.
func (c *Cluster) prepareInjection(f *Fault, s faults.Inject) error {
	in, err := newInjection(s)
	if err != nil {
		return err
	}
	in.cluster, in.fault, in.random = c, f, c.Random("fault "+strconv.Itoa(c.faultCount))
	f.injection = in
	if len(s.Brokers) > 0 {
		err = c.CheckBrokers(s.Brokers...)
	}
	return cmp.Or(err, in.checkTopic())
}

var wordStart = regexp.MustCompile(`([a-z]|^SASL|SCRAM)([A-Z])`)

// stepName spells an API as steps do, such as offset-commit.
func stepName(key kmsg.Key) string {
	return strings.ToLower(wordStart.ReplaceAllString(key.Name(), "$1-$2"))
}

// ServedAPI finds an API that is written as offset-commit, OffsetCommit or OFFSET_COMMIT.
func ServedAPI(name string) (kmsg.Key, error) {
	bare := strings.NewReplacer("-", "", "_", "").Replace(name)
	if strings.EqualFold(bare, "AlterPartitionReassignments") {
		bare = kmsg.AlterPartitionAssignments.Name() // the one API that kmsg calls something else
	}
	var served []string
	for i, a := range &apis {
		key := kmsg.Key(i)
		named := kmsg.RequestForKey(key.Int16()) != nil && strings.EqualFold(bare, key.Name())
		switch {
		case named && a.handle == nil:
			return 0, fmt.Errorf("ksim does not serve the API %s, so no client sends it", key.Name())
		case named:
			return key, nil
		case a.handle != nil:
			served = append(served, stepName(key))
		}
	}
	if name == "" {
		return 0, errors.New("inject needs an API, such as produce")
	}
	return 0, fmt.Errorf("there is no API %.200q; did you mean %q?", name, suggest.Nearest(name, served))
}

func errorCode(word string) (int16, error) {
	found, ok := code.ByName(word)
	if !ok {
		number, err := strconv.ParseInt(word, 10, 16)
		if errors.Is(err, strconv.ErrRange) {
			return 0, fmt.Errorf("an error code has 16 bits, and %.200s does not fit", word)
		} else if err != nil {
			return 0, fmt.Errorf("there is no error code %.200q; did you mean %q?", word, suggest.Nearest(word, code.Names()))
		}
		found = int16(number)
	}
	if found == code.None {
		return 0, fmt.Errorf("the code %s means success; give an error, such as REQUEST_TIMED_OUT", word)
	}
	return found, nil
}

func (in *injection) checkEffect() error {
	effects := 0
	for _, given := range []bool{in.Error != "", in.Delay != 0, in.DropRequest, in.DropResponse, in.Hold, in.Throttle != 0} {
		if given {
			effects++
		}
	}
	_, throttles := in.key.Response().(kmsg.ThrottleResponse)
	switch {
	case effects != 1:
		return fmt.Errorf("inject takes exactly one of error=CODE, delay=D, drop=request, drop=response, hold and throttle=D, not %d", effects)
	case in.DropRequest && in.AfterApply:
		return errors.New("a dropped request is never applied; drop=response applies it first")
	case in.Throttle != 0 && !throttles:
		return fmt.Errorf("a response to %s has no throttle time; delay=D slows it down", in.key.Name())
	case in.Delay != 0 || in.Throttle != 0:
		return checkDelay(in.Delay + in.Throttle)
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
	request := reflect.TypeOf(in.key.Request()).Elem()
	for _, aim := range []struct {
		what   string
		given  bool
		fields []string
	}{
		{"group", in.Group != "", []string{"Group", "Groups", "CoordinatorKey"}},
		{"topic", in.Topic != "", []string{"Topic", "TopicID", "ResourceName"}},
		{"partition", len(in.Partitions) > 0, []string{"Partitions"}},
	} {
		if aim.given && !hasField(request, aim.fields...) {
			return fmt.Errorf("a request of %s names no %s, so %[2]s= would never match", in.key.Name(), aim.what)
		}
	}
	return nil
}

func (in *injection) checkTopic() error {
	for _, index := range in.Partitions {
		if in.Topic != "" {
			if _, err := in.cluster.findPartition(in.Topic, index); err != nil {
				return err
			}
		} else if index < 0 {
			return fmt.Errorf("partitions count from 0, so there is no partition %d", index)
		}
	}
	if in.Topic == "" || in.key == kmsg.CreateTopics || in.key == kmsg.Metadata {
		return nil // these two ask for topics that are yet to be made
	}
	_, err := in.cluster.findTopic(in.Topic)
	return err
}
