package registry

import (
	"errors"
	"sync/atomic"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/registrylink"
	"github.com/ksim/ksim/internal/schema"
	"github.com/ksim/ksim/internal/serde"
)

func init() {
	registrylink.Open = func(link *registrylink.Link) serde.Registry {
		s := &store{link: link}
		s.state.Store(newState())
		return s
	}
}

// store is the registry of one cluster. Like a real one, it keeps what it has read even if its topic loses that.
type store struct {
	link *registrylink.Link
	// state is replaced under the cluster's lock, and may be read outside it.
	state atomic.Pointer[state]
}

// CatchUp implements serde.Registry.
func (s *store) CatchUp() {
	records := s.link.Unread()
	if len(records) == 0 {
		return
	}
	next := s.state.Load().clone()
	for _, r := range records {
		next.apply(r)
	}
	s.state.Store(next)
}

// errStale says that a plan must be made again.
var errStale = errors.New("the state has changed")

// mostPlans bounds how often that is tried while some client keeps writing to the topic.
const mostPlans = 10

// write stores what was planned on a state, and calls done once. It needs the cluster's lock.
func (s *store) write(planned *state, p plan, done func(error)) {
	if s.CatchUp(); s.state.Load() != planned {
		done(errStale)
		return
	}
	if refusal := s.link.CreateTopic(); refusal != nil { // somebody may have deleted it
		done(writeFailure(refusal))
		return
	}
	// A write that timed out may have taken the id that this one is about to give. Once a later record is committed,
	// its fate is known.
	records, inDoubt := p.records, s.link.InDoubt()
	if inDoubt {
		records = []batch.Record{keyOf(noopRecord, "").tombstone()}
	}
	s.link.Append(records, func(refusal *code.Error) {
		switch s.CatchUp(); {
		case refusal != nil:
			s.link.Note("fails to write with " + code.Name(refusal.Code))
			done(writeFailure(refusal))
		case inDoubt:
			done(errStale)
		default:
			s.link.Note(p.note)
			done(nil)
		}
	})
}

// change plans and writes without giving up the cluster's lock, as a step does.
func (s *store) change(tries int, decide func(*state) (plan, error), done func(answer any, err error)) {
	planned := s.state.Load()
	p, err := decide(planned)
	if err != nil || len(p.records) == 0 {
		done(p.answer, err)
		return
	}
	s.write(planned, p, func(err error) {
		switch {
		case !errors.Is(err, errStale):
			done(p.answer, err)
		case tries == 1:
			done(nil, errTimedOut)
		default:
			s.change(tries-1, decide, done)
		}
	})
}

// Register implements serde.Registry.
func (s *store) Register(r serde.Registration, done func(serde.Version, error)) {
	subject := qualify("", r.Subject)
	if level := r.Compatibility; level != "" {
		r.Compatibility = ""
		s.change(mostPlans, func(st *state) (plan, error) {
			return st.setConfig(subject, fields{"compatibility": mustMarshal(level)})
		}, func(_ any, err error) {
			if err != nil || r.Text == "" {
				done(serde.Version{Subject: subject}, err)
			} else {
				s.Register(r, done)
			}
		})
		return
	}
	d := definition{Format: schema.Format(r.Format), Text: r.Text, References: r.References}
	s.change(mostPlans, func(st *state) (plan, error) {
		return st.register(registration{definition: d, subject: st.dealias(subject), normalize: r.Normalize})
	}, func(answer any, err error) {
		if err != nil {
			done(serde.Version{}, err)
		} else {
			done(answer.(*version).summary(), nil)
		}
	})
}

func (v *version) summary() serde.Version {
	return serde.Version{Subject: v.Subject, Version: v.Number, ID: v.ID}
}

// dealias follows one alias, and no chain of them.
func (s *state) dealias(subject string) string {
	if alias := s.configs[subject].Alias; alias != "" {
		return qualify(contextOf(subject), alias)
	}
	return subject
}

// Describe implements serde.Registry.
func (s *store) Describe(subject string) serde.Subject {
	st := s.state.Load()
	subject = st.dealias(qualify("", subject))
	live := st.versions(subject, onlyLive)
	described := serde.Subject{
		Versions: numbersOf(live), Deleted: numbersOf(st.versions(subject, onlyDeleted)),
		Compatibility: st.configOf(subject).Level, Mode: st.modeOf(subject),
	}
	if v := last(live); v != nil {
		described.Latest, described.Format = v.summary(), string(v.Format)
	}
	return described
}
