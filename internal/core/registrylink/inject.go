package registrylink

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/core/effects"
	"github.com/ksim/ksim/internal/serde"
)

// AimsAtRegistry tells a fault for the registry's requests from one for Kafka's.
func AimsAtRegistry(s faults.Inject) bool {
	return strings.EqualFold(string(s.API), string(faults.APIRegistry))
}

// CheckInject finds the mistakes in a fault for the registry.
func CheckInject(s faults.Inject) error {
	chosen := 0
	for _, given := range []bool{s.Error != "", s.Delay != 0, s.DropRequest, s.DropResponse, s.Hold} {
		if given {
			chosen++
		}
	}
	switch {
	case s.Throttle != 0:
		return errors.New("the registry has no throttle time; error=429 or delay=D slows its clients down")
	case chosen != 1:
		return fmt.Errorf("inject registry takes exactly one of error=STATUS, delay=D, drop=request, drop=response "+
			"and hold, not %d", chosen)
	case len(s.Brokers)+len(s.Partitions) > 0 || s.Topic+s.Client+s.Group != "":
		return errors.New("a request to the registry names no broker, topic, partition, client or group")
	case s.DropRequest && s.AfterApply:
		return errors.New("a dropped request is never applied; drop=response applies it first")
	case s.Error != "" && refusalOf(s) == nil:
		return fmt.Errorf("the registry's error is an HTTP status from 400 to 599, or a code that begins with one, "+
			"such as 503 or 50001, not %.200q", s.Error)
	case s.Delay != 0:
		return effects.CheckDelay(s.Delay)
	}
	return nil
}

func refusalOf(s faults.Inject) *serde.Error {
	n, _ := strconv.Atoi(string(s.Error)) // 0 is no status
	refusal := &serde.Error{Code: n, Message: "This error was injected into ksim"}
	if status := refusal.Status(); status < 400 || status > 599 {
		return nil
	}
	return refusal
}

// Injector holds the faults that are injected into the registry's requests.
type Injector struct {
	active []*injection // oldest first
	// Requests counts those that have come, and Disturbed those that a fault has hit.
	Requests, Disturbed int
}

// injection lasts until its count is used up and it has done its work on each request that it hit.
type injection struct {
	faults.Inject
	fault   *effects.Fault
	random  *rand.Rand
	pending []*Hit
}

// Hit is what one fault does to one request. Whoever got it must call End.
type Hit struct {
	// Refusal is nil unless the request is to be answered with it. Drop closes the connection.
	Refusal *serde.Error
	Drop    bool
	// AfterApply lets the request take effect first.
	AfterApply bool

	link *Link
	of   *injection
	over bool
}

// AddFault checks a fault whose Spec is a faults.Inject, and has it act on requests until it ends.
func (l *Link) AddFault(f *effects.Fault, random *rand.Rand) error {
	in := &injection{Inject: f.Spec.(faults.Inject), fault: f, random: random}
	if err := CheckInject(in.Inject); err != nil {
		return err
	}
	l.active = append(l.active, in)
	f.OnEnd(func() { l.active = slices.DeleteFunc(l.active, func(other *injection) bool { return other == in }) })
	return nil
}

// Arrive gives a request to each fault, oldest first, up to one that fails it. Its delays begin at
// once, so that a step which has waited for the hit can advance past them.
func (l *Link) Arrive(method, path string) (hits []*Hit) {
	l.Requests++
	var delay time.Duration
	for _, in := range l.active {
		if in.spent() || in.Chance > 0 && in.random.Float64() >= in.Chance {
			continue
		}
		h := &Hit{
			Refusal: refusalOf(in.Inject), Drop: in.DropRequest || in.DropResponse,
			AfterApply: in.AfterApply || in.DropResponse, link: l, of: in,
		}
		if in.Delay > 0 {
			delay = min(delay, math.MaxInt64/4) + in.Delay
			l.Nodes.Env.Queue.After(nil, delay, h.End)
		}
		in.fault.Hit()
		l.Note(fmt.Sprintf("gets %s %.200q, hit by: %s", method, path, in.fault.Text))
		if in.pending, hits = append(in.pending, h), append(hits, h); h.Refusal != nil || h.Drop {
			break
		}
	}
	l.Disturbed += min(len(hits), 1)
	return hits
}

func (in *injection) spent() bool { return in.Count > 0 && in.fault.Hits() >= in.Count }

// Over reports whether the request may go on.
func (h *Hit) Over() bool { return h.over || h.of.fault.Ended() || h.of.Delay == 0 && !h.of.Hold }

// End lets the request go on. It can be called more than once.
func (h *Hit) End() {
	in := h.of
	h.over, in.pending = true, slices.DeleteFunc(in.pending, func(other *Hit) bool { return other == h })
	if in.spent() && len(in.pending) == 0 && !in.fault.Ended() {
		h.link.Nodes.Env.Faults.Remove(in.fault)
	}
}

// LetGo lets the requests that a fault holds go on, or with nil those of all faults.
func (l *Link) LetGo(only *effects.Fault) {
	for _, in := range slices.Clone(l.active) {
		if in.Hold && (only == nil || in.fault == only) {
			for _, h := range slices.Clone(in.pending) {
				h.End()
			}
		}
	}
}
