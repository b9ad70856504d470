//go:build differential

package differential

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/conformance/internal/observe"
)

// How long Kafka has for what ksim has done at once: an answer, and the end of work in the background.
const (
	answerPatience = 8 * time.Second
	probePatience  = 3 * time.Second
)

// followerWait is more than it takes a follower to hear of a new high watermark.
const followerWait = 600 * time.Millisecond

// turn is what one step has led to.
type turn struct {
	request kmsg.Request
	to      int32
	// answers are to this step's request and to held ones, in the order of the steps, and then to its probes.
	answers []answer
	// elected is the step whose join was told that it is the group's new leader, or 0.
	elected int
}

type answer struct {
	step     int // or probe
	text     string
	response kmsg.Response
	members  map[string]int
}

const probe = -1

// player puts a sequence to one cluster.
type player struct {
	*client
	world *world
	names *observe.Session
	// quiesce returns once the cluster has dealt with a request that it may be holding, and sync once all
	// brokers have the latest metadata.
	quiesce func(*exchange)
	sync    func()
	// publish makes reads of groups see what a coordinator has changed without writing it down.
	publish func()
	// members numbers member ids in the order in which their owners were told them.
	members map[string]int
}

// begin learns the standing topics, whose ids thereby get the same numbers on any cluster.
func (p *player) begin() {
	p.members = map[string]int{}
	p.world.standing = []topic{{name: standingTopics[0]}, {name: standingTopics[1]}}
	for i := range p.world.standing {
		p.poll(probeTopic(&p.world.standing[i]), nil)
	}
}

// play takes a step. ksim goes first, without a model. Kafka has ksim's turn as its model, which
// tells it what is worth waiting for.
func (p *player) play(number int, s step, model *turn) turn {
	c := s.move(p.world, &dice{step: s})
	t := turn{request: c.request, to: c.to}
	if c.lags {
		if model == nil && isOneOf(c.request, kmsg.Fetch) {
			time.Sleep(followerWait) // ksim's time is fake
		}
		t.answers = []answer{p.poll(c, model.answer(0))}
		t.answers[0].step = number
		return t
	}
	if readsGroups(c.request) {
		p.publish()
	}
	awaitRecords(c.request, model.answer(0))
	e := p.send(c)
	e.step = number
	p.collect(e, &t, model)
	for _, c := range p.world.probes(c.request) {
		if model != nil && !slices.EqualFunc(t.answers, model.answers[:min(len(t.answers), len(model.answers))], sameAnswer) {
			break
		}
		t.answers = append(t.answers, p.poll(c, model.answer(len(t.answers))))
	}
	if changesMetadata(c.request) {
		p.sync()
	}
	return t
}

func sameAnswer(a, b answer) bool { return a.step == b.step && a.text == b.text }

// answer returns nil if there is none, or no turn.
func (t *turn) answer(i int) *answer {
	if t == nil || i < 0 || i >= len(t.answers) {
		return nil
	}
	return &t.answers[i]
}

// collect takes the answers that a request has brought about.
func (p *player) collect(latest *exchange, t, model *turn) {
	expected := func(e *exchange) bool {
		return model != nil && slices.ContainsFunc(model.answers, func(a answer) bool { return a.step == e.step })
	}
	held := slices.Clone(p.held)
	for _, e := range held {
		if expected(e) {
			e.await(answerPatience)
		}
	}
	if !expected(latest) || slices.ContainsFunc(held, func(e *exchange) bool { return !expected(e) && e.to == latest.to }) && changesMembers(latest.request) {
		p.quiesce(latest)
	}
	for _, e := range held {
		if !p.take(e) {
			continue
		}
		if r, ok := e.reply.Response.(*kmsg.JoinGroupResponse); ok && len(r.Members) > 0 && r.LeaderID != p.world.leader {
			p.world.leader, t.elected = r.LeaderID, e.step
		}
		t.answers = append(t.answers, p.observe(e.step, e.call, e.reply))
	}
}

func (p *player) observe(number int, c call, reply observe.Reply) answer {
	if c.learn != nil && reply.Failure == "" {
		c.learn(reply.Response)
	}
	p.world.hideShares(reply.Response)
	told := ""
	switch r := reply.Response.(type) {
	case *kmsg.JoinGroupResponse:
		told = r.MemberID
	case *kmsg.ConsumerGroupHeartbeatResponse:
		told = *cmp.Or(r.MemberID, &told)
	}
	p.members[told] = cmp.Or(p.members[told], len(p.members)+1)
	seen := p.names.Observe(c.request, reply)
	return answer{number, fmt.Sprintf("%s v%d %s", kmsg.NameForKey(c.request.Key()), c.request.GetVersion(), seen.Text), reply.Response, p.members}
}

// poll repeats a read until its answer is the model's, for a while.
func (p *player) poll(c call, model *answer) answer {
	deadline := time.Now().Add(probePatience)
	for pause := 2 * time.Millisecond; ; pause *= 2 {
		a := p.observe(probe, c, p.ask(c))
		if model == nil || a.text == model.text || otherAssignment(a, *model) || otherTasks(a, *model) || time.Now().After(deadline) {
			return a
		}
		p.publish()
		time.Sleep(min(pause, probePatience/6))
	}
}
