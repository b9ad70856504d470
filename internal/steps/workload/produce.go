package workload

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/serde"
	"github.com/ksim/ksim/internal/simclient"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// numberMark stands for a record's number in a key or a value.
const numberMark = "{n}"

// Recipe is the records that a produce step writes.
type Recipe struct {
	grammar.PartitionName
	Key, Value       string
	HasKey, HasValue bool
	Tombstone        bool
	Encoding         serde.Encoding
	// Headers are each NAME=VALUE, or a name alone for a null value.
	Headers []string
	Count   int
	// Pace is the time from one record to the next, or 0.
	Pace time.Duration
	// Abort ends the transaction, if there is one, with an abort.
	Abort bool
}

// Produce starts to write records. With a transactional id in the settings, they are one transaction.
func (all *Set) Produce(r *Recipe, settings simclient.ProducerSettings) Workload {
	p := &production{Recipe: r, all: all, Outcome: newOutcome()}
	p.lackedTopic = all.lacks(r.Topic)
	p.timer = all.cluster.Queue().TimerFor(nil, clock.Func(p.emit))
	if settings.Transaction.ID != "" {
		return p.inTransaction(settings)
	}
	if p.producer = all.producers[settings]; p.producer == nil {
		p.producer = simclient.NewProducer(all.cluster, settings)
		all.producers[settings] = p.producer
	}
	p.onAnswered = func() { p.Done = true }
	p.emit()
	return p
}

// production is one run of a produce step.
type production struct {
	*Recipe
	Outcome
	all      *Set
	producer *simclient.Producer
	timer    clock.Timer
	headers  []kmsg.Header
	// lackedTopic says that the topic did not exist when it began.
	lackedTopic bool
	// onAnswered is called when nothing is left to send, and no answer is missing.
	onAnswered func()
}

// emit hands the producer the next record, or all of them if there is no rate.
func (p *production) emit() {
	delivered := p.delivered
	for p.Sent < p.Count {
		p.Sent++
		m := simclient.Message{Topic: p.Topic, Partition: p.Index, Headers: p.nextHeaders(), Done: delivered}
		var err error
		if m.Key, m.Value, err = p.all.content(p.Recipe, p.Sent); err != nil { // its schema has changed or gone
			p.Failed, p.Error = p.Failed+1, code.Name(code.InvalidRecord)
			p.review()
			return
		}
		if !p.HasValue && !p.Tombstone {
			p.all.numbered++
			m.Value = strconv.AppendInt(nil, int64(p.all.numbered), 10)
		}
		p.producer.Send(m)
		if p.Pace > 0 && p.Sent < p.Count {
			p.timer.Reset(p.Pace)
			return
		}
	}
}

func fill(pattern string, n int) []byte {
	return []byte(strings.ReplaceAll(pattern, numberMark, strconv.Itoa(n)))
}

// content returns the key and the value that a recipe gives its nth record, if it gives any.
func (all *Set) content(r *Recipe, n int) (key, value []byte, err error) {
	if r.HasKey {
		key = fill(r.Key, n)
	}
	if r.HasValue {
		value = fill(r.Value, n)
	}
	if r.Encoding == (serde.Encoding{}) {
		return key, value, nil
	}
	return r.Encoding.Apply(all.codec(), key, value)
}

// CheckEncoding says why a recipe's first record does not fit its schemas.
func (all *Set) CheckEncoding(r *Recipe) error {
	_, _, err := all.content(r, 1)
	return err
}

func (p *production) nextHeaders() []kmsg.Header {
	headers := slices.Clip(p.headers)
	for _, header := range p.Headers {
		name, value, hasValue := strings.Cut(header, "=")
		h := kmsg.Header{Key: name}
		if hasValue {
			h.Value = fill(value, p.Sent)
		}
		headers = append(headers, h)
	}
	return headers
}

// lacks reports a topic that the destination is known not to have. A producer cannot tell, as it waits for the topic.
func (all *Set) lacks(topic string) bool {
	observed, ok := all.cluster.(interface{ Metadata() *metadata.Image })
	return ok && observed.Metadata().Topic(topic) == nil
}

func (p *production) delivered(d simclient.Delivery) {
	if p.lackedTopic && !p.CreatedTopic {
		p.CreatedTopic = !p.all.lacks(p.Topic)
	}
	if d.Retries > 0 {
		p.Retried++
	}
	if d.Error == code.None {
		p.Acknowledged++
		p.Partition, p.Offset = d.Partition, d.Offset
	} else {
		p.Failed++
		p.Error = code.Name(d.Error)
	}
	p.review()
}

func (p *production) review() {
	if p.Acknowledged+p.Failed == p.Sent && !p.timer.IsSet() {
		p.onAnswered()
	}
}

func (p *production) Result() *Outcome { return &p.Outcome }

func (p *production) End(crash bool) {
	p.timer.Stop()
	if crash && !p.Done {
		p.producer.Crash()
	}
	p.review()
}

func (p *production) String() string {
	text := fmt.Sprintf("%s: %d of %s acknowledged", p.Topic, p.Acknowledged, counted(p.Sent, "record"))
	if p.CreatedTopic {
		text = "created the topic " + p.Topic + ", which did not exist\n" + text
	}
	if p.Offset >= 0 {
		text += fmt.Sprintf(", the last at offset %d of partition %d", p.Offset, p.Partition)
	}
	if p.Failed > 0 {
		text += fmt.Sprintf("; %d failed, the last with %s", p.Failed, p.Error)
	}
	return text
}
