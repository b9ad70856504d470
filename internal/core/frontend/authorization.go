package frontend

import (
	"slices"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/protocol"
)

// authorizationStage hides from the handler what the client may not ask, and from the client what it may not see.
type authorizationStage struct{}

func (s authorizationStage) request(r *Request) {
	switch g := r.Guard(); {
	case g == nil:
		r.passOn()
	case r.api.Permission.atController:
		var fresh *Guard
		r.Conn.Proc.Controller.Forward(
			func(c *controller.Controller) { fresh = r.guardBy(c.Image().Clone()) },
			func() { s.judge(r, fresh) },
			func() { r.RefuseWhole(ErrNoController) },
		)
	default:
		s.judge(r, g)
	}
}

func (authorizationStage) judge(r *Request, g *Guard) {
	f := &Refusal{TopicName: r.topicNames(g.Image)}
	f.Verdict = g.verdict(r.api.Permission.needs, r.reader(f.TopicName))
	denied := false
	if r.api.Refusals.Subjects != nil {
		subjects := r.subjects(f.TopicName)
		denied, f.EndsWait = slices.ContainsFunc(subjects, f.Refuses), !slices.ContainsFunc(subjects, f.Serves)
	} else {
		r.reader(f.TopicName).EachRefused(r.Body, f.Verdict, func(protocol.Entry, *code.Error) { denied = true })
	}
	if denied {
		if r.denial = f; !f.withhold(r) {
			return
		}
	}
	r.guard = g
	r.passOn()
}

// verdict gives each entry the error of the first need that is not met.
func (g *Guard) verdict(needs []Need, reader protocol.Reader) protocol.Verdict {
	judge := func(e protocol.Entry, s protocol.Subject) (err *code.Error) {
		for i := 0; i < len(needs) && err == nil; i++ {
			err = needs[i].Judge(g, e, s)
		}
		return err
	}
	whole := judge(reader.Root())
	return func(e protocol.Entry, s protocol.Subject) *code.Error {
		if whole != nil || e.IsRoot() {
			return whole
		}
		return judge(e, s)
	}
}

func (authorizationStage) reply(r *Request) {
	rule := &r.api.Permission
	if r.guard != nil && rule.censor != nil {
		rule.censor(r.guard, r.reply.Body)
	}
	if f := r.denial; f != nil {
		if !f.report(r) {
			return
		}
		eachDenied := func(visit func(protocol.Entry)) {
			r.reader(f.TopicName).EachRefused(r.reply.Body, f.Verdict, func(e protocol.Entry, _ *code.Error) {
				visit(e)
			})
		}
		if rule.terseFrom != nil && r.Body.GetVersion() >= *rule.terseFrom {
			eachDenied(protocol.Entry.DropResults)
		}
		if rule.amend != nil {
			eachDenied(func(e protocol.Entry) { rule.amend(e, r.Body) })
		}
	}
	r.passBack()
}
