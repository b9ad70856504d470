package shareleader

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/sharepartition"
	"github.com/ksim/ksim/internal/sharestate"
	"github.com/ksim/ksim/internal/trace"
	"github.com/ksim/ksim/replication"
)

// A dead letter is tried so often, with a pause that doubles each time.
const (
	letterAttempts   = 5
	firstLetterPause = time.Second
)

const takesLetters = "errors.deadletterqueue.group.enable"

// letters is the dead letters of one span, on their way.
type letters struct {
	*Partition
	span     sharestate.Span
	topic    string
	unsent   []batch.Record
	attempts int
	done     func(stored bool)
}

// WriteDeadLetters sends a record for each of a span's to the group's dead-letter topic.
func (sp *Partition) WriteDeadLetters(s sharestate.Span, why sharepartition.Fate, done func(stored bool)) {
	l := &letters{Partition: sp, span: s, topic: string(sp.setting("errors.deadletterqueue.topic.name")), done: done}
	reason := "Offset rejected by client."
	if why == sharepartition.Exhausted {
		reason = "Offset delivery count exceeded the threshold."
	}
	copies := sp.setting("errors.deadletterqueue.copy.record.enable").Bool()
	for _, b := range sp.Replica.Log.From(s.First) {
		if b.Base > s.Last {
			break
		}
		for _, r := range b.RecordsFrom(s.First) {
			if r.Offset <= s.Last && !b.IsControl() {
				l.add(r, reason, copies)
			}
		}
	}
	sp.proc.Post(l.send)
}

func (l *letters) add(of batch.Record, reason string, copies bool) {
	letter := batch.Record{Timestamp: l.proc.Env.NowMillis()}
	if copies {
		letter.Key, letter.Value = of.Key, of.Value
	}
	for _, h := range [][2]string{
		{"topic", l.Replica.Topic}, {"partition", strconv.Itoa(int(l.key.Index))},
		{"offset", strconv.FormatInt(of.Offset, 10)}, {"group", l.name},
		{"delivery.count", strconv.Itoa(int(l.span.Count))}, {"message", reason},
	} {
		letter.Headers = append(letter.Headers, kmsg.Header{Key: "__dlq.errors." + h[0], Value: []byte(h[1])})
	}
	l.unsent = append(l.unsent, letter)
}

func (l *letters) send() {
	p := l.proc
	topic, prefix := p.Image.Topic(l.topic), string(p.Setting("errors.deadletterqueue.topic.name.prefix"))
	switch {
	case len(l.unsent) == 0:
		l.done(true)
	case !strings.HasPrefix(l.topic, prefix):
		l.giveUp(fmt.Sprintf("its name does not begin with %q, the errors.deadletterqueue.topic.name.prefix", prefix))
	case topic == nil && !p.Setting("errors.deadletterqueue.auto.create.topics.enable").Bool():
		l.giveUp("it does not exist")
	case topic == nil:
		spec := node.DefaultTopic(l.topic, p.Levels(nil))
		spec.Config = config.Values{takesLetters: "true"}
		again := func() { l.retry(code.UnknownTopicOrPartition) }
		p.Controller.Forward(func(c *controller.Controller) { _, _ = c.CreateTopic(spec, false) }, again, again)
	case !p.Levels(topic).TopicValue(takesLetters).Bool():
		l.giveUp("it lacks " + takesLetters + "=true")
	default:
		index := l.key.Index % int32(len(topic.Partitions))
		if leader := p.Image.Unfenced(topic.Partitions[index].Leader); leader == nil {
			l.retry(code.LeaderNotAvailable)
		} else {
			l.sendFirst(leader.ID, index)
		}
	}
}

// sendFirst gives each letter a batch of its own, so that one fits wherever its record would.
func (l *letters) sendFirst(leader, index int32) {
	b := batch.Build(batch.Options{}, l.unsent[0])
	l.proc.CallPeer(leader, func(peer *node.Process, answer func(int16)) {
		part, refusal := peer.Leading(peer.Image.Topic(l.topic), index, node.AnyEpoch)
		if refusal != code.None {
			answer(refusal)
		} else if err := replication.CheckSize(b, part.Log.Config); err != nil {
			answer(code.MessageTooLarge)
		} else if err := peer.MakeRoom(len(b.Bytes)); err != nil {
			answer(err.Code)
		} else {
			b.SetMaxTimestamp(b.MaxTimestamp(), part.Log.Config.LogAppendTime)
			part.AppendReplicated(b, peer.Setting("request.timeout.ms").Millis(), answer)
		}
	}, func(outcome int16) {
		if outcome != code.None {
			l.retry(outcome)
			return
		}
		l.unsent = l.unsent[1:]
		l.send()
	})
}

func (l *letters) retry(outcome int16) {
	if l.attempts++; l.attempts == letterAttempts || outcome == code.MessageTooLarge {
		l.giveUp("it answers " + code.Name(outcome))
	} else {
		l.proc.Queue.After(&l.proc.Scope, firstLetterPause<<(l.attempts-1), l.send)
	}
}

func (l *letters) giveUp(why string) {
	l.proc.Notice("cannot write the dead letters of %s/%d %s for the group %.255q to the topic %.255q: %s",
		l.Replica.Topic, l.key.Index, trace.Offsets(l.span.First, l.span.Last+1), l.name, l.topic, why)
	l.done(false)
}
