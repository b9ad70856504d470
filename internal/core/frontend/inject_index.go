package frontend

import (
	"slices"

	"github.com/ksim/ksim/internal/core/protocol"
)

// aimIndex finds the injected faults of one API that are aimed at a request, without a look at the others.
type aimIndex struct {
	faults map[aim][]*injection
	// forms has those of the faults, and counts how many have each.
	forms  []aimForm
	counts map[aimForm]int
}

// aimForm says what a fault names. In all else it takes any request.
type aimForm struct{ broker, client, group, topic, partition bool }

// aim has the values that its form names, and zero for the others.
type aim struct {
	form                 aimForm
	broker, partition    int32
	client, group, topic string
}

func (f aimForm) aimAt(broker int32, client string, s protocol.Subject) aim {
	return aim{f, onlyIf(f.broker, broker), onlyIf(f.partition, s.Partition), onlyIf(f.client, client),
		onlyIf(f.group, s.Group), onlyIf(f.topic, s.Topic)}
}

func onlyIf[T any](named bool, value T) (zero T) {
	if named {
		return value
	}
	return zero
}

func (in *injection) form() aimForm {
	return aimForm{len(in.Brokers) > 0, in.Client != "", in.Group != "", in.Topic != "", len(in.Partitions) > 0}
}

// aims returns one for each broker and partition that the fault names.
func (in *injection) aims() (aims []aim) {
	orAny := func(named []int32) []int32 {
		if len(named) == 0 {
			return []int32{0}
		}
		return named
	}
	for _, broker := range orAny(in.Brokers) {
		for _, partition := range orAny(in.Partitions) {
			aims = append(aims, aim{in.form(), broker, partition, in.Client, in.Group, in.Topic})
		}
	}
	return aims
}

func (j *Injector) indexOf(api *API) *aimIndex {
	if j.byAPI == nil {
		j.byAPI = map[*API]*aimIndex{}
	}
	if j.byAPI[api] == nil {
		j.byAPI[api] = &aimIndex{faults: map[aim][]*injection{}, counts: map[aimForm]int{}}
	}
	return j.byAPI[api]
}

func (x *aimIndex) add(in *injection) {
	if x.counts[in.form()]++; x.counts[in.form()] == 1 {
		x.forms = append(x.forms, in.form())
	}
	for _, a := range in.aims() {
		x.faults[a] = append(x.faults[a], in)
	}
}

func (x *aimIndex) remove(in *injection) {
	if x.counts[in.form()]--; x.counts[in.form()] == 0 {
		x.forms = slices.DeleteFunc(x.forms, func(f aimForm) bool { return f == in.form() })
	}
	for _, a := range in.aims() {
		if x.faults[a] = without(x.faults[a], in); len(x.faults[a]) == 0 {
			delete(x.faults, a)
		}
	}
}

// aimedAt returns a new list, oldest first. The index may be nil.
func (x *aimIndex) aimedAt(r *Request) (found []*injection) {
	if x == nil {
		return nil
	}
	var subjects []protocol.Subject
	for _, form := range x.forms {
		if !form.group && !form.topic && !form.partition {
			found = append(found, x.faults[form.aimAt(r.Conn.Proc.ID, r.ClientID, protocol.Subject{})]...)
			continue
		}
		if subjects == nil {
			subjects = r.subjects(r.Conn.frontend.Injector.topicNames(r))
		}
		var last aim
		for _, s := range subjects {
			if a := form.aimAt(r.Conn.Proc.ID, r.ClientID, s); a != last { // a topic's partitions come together
				found, last = append(found, x.faults[a]...), a
			}
		}
	}
	slices.SortFunc(found, func(a, b *injection) int { return a.number - b.number })
	return slices.Compact(found)
}
