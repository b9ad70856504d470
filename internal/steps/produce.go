package steps

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/simclient"
)

const (
	// maxProduced and maxProducedBytes limit one step, as all that it writes stays in memory.
	maxProduced      = 1_000_000
	maxProducedBytes = 1 << 30
	// steadyPace is that of a producer which is given neither a count nor a rate, and goes on.
	steadyPace = 100 * time.Millisecond
	// maxIdempotentInFlight is how many batches of a producer a broker remembers.
	maxIdempotentInFlight = 5
	numberMark            = "{n}"
)

func init() {
	define(Definition{
		Verb: "produce", Group: Workloads,
		Usage: "TOPIC[/P] [key=K] [value=V | tombstone] [count=N] [rate=N] [acks=0|1|all] [retries=N] [idempotent=on|off] [in-flight=N] [timeout=D] [request-timeout=D] [transaction=ID [abort] [transaction-timeout=D] [transaction-version=1|2]] [client=ID] [background] [for=D] [name=N]",
		Summary: "Writes records with a simulated producer that has the Java client's defaults, and advances until each is acknowledged or given up; `expect result` says which. " +
			"{n} in a key or value counts from 1, and a tombstone has a null value. In the background it goes on, at 10 records a second by default, until `end`. With a transactional id, the step is one transaction.",
		Example: "produce orders acks=1 value=a",
		Parse:   parseProduce,
	})
}

// recipe is the records that a produce step writes.
type recipe struct {
	PartitionName
	key, value       string
	hasKey, hasValue bool
	tombstone        bool
	count            int
	pace             time.Duration
}

func parseProduce(a *Args) Action {
	m := a.manner()
	settings := a.producerSettings()
	abort := (settings.Transaction.ID != "" || len(a.words) > 1) && a.Flag("abort")
	if abort && settings.Transaction.ID == "" {
		a.Failf("abort needs a transaction; give transaction=ID")
	}
	r := recipe{PartitionName: a.topicOrPartition(), pace: a.pace(), tombstone: a.Flag("tombstone")}
	r.key, r.hasKey = a.Lookup("key")
	r.value, r.hasValue = a.Lookup("value")
	if r.tombstone && r.hasValue {
		a.Failf("a tombstone has no value; give one or the other")
	}
	most := min(maxProduced, maxProducedBytes/(len(r.key)+len(r.value)+1))
	switch r.count = int(a.Int("count", 0, 1, int64(most))); {
	case r.count > 0:
	case !m.background && m.lasts == 0:
		r.count = 1
	case r.pace == 0:
		r.count, r.pace = most, steadyPace
	default:
		r.count = most
	}
	return m.action(func(all *workloads) (workload, error) {
		p := &production{recipe: &r, all: all, Outcome: newOutcome()}
		p.timer = all.cluster.Queue().NewTimer(nil, p.emit)
		if settings.Transaction.ID != "" {
			return p.inTransaction(settings, abort), nil
		}
		if all.producers[settings] == nil {
			all.producers[settings] = simclient.NewProducer(all.cluster, settings)
		}
		p.producer, p.onAnswered = all.producers[settings], func() { p.Done = true }
		p.emit()
		return p, nil
	})
}

func (a *Args) producerSettings() simclient.ProducerSettings {
	s := simclient.ProducerSettings{
		ClientID: a.Text("client", "producer"),
		Acks:     map[string]int16{"0": 0, "1": 1, "all": -1, "-1": -1}[a.Choice("acks", "all", "0", "1", "all", "-1")],
		Retries:  int(a.Int("retries", math.MaxInt32, 0, math.MaxInt32)),
		InFlight: int(a.Int("in-flight", maxIdempotentInFlight, 1, math.MaxInt32)),
	}
	s.Timeout, s.RequestTimeout = a.producerTimeouts()
	possible := s.Acks == -1 && s.Retries > 0 && s.InFlight <= maxIdempotentInFlight
	if s.Idempotent = a.Switch("idempotent", possible); s.Idempotent && !possible {
		a.Failf("an idempotent producer needs acks=all, retries above 0 and in-flight of at most %d", maxIdempotentInFlight)
	}
	if s.Transaction = a.transactionSettings(); s.Transaction.ID != "" && !s.Idempotent {
		a.Failf("a transaction needs an idempotent producer: acks=all, retries above 0 and in-flight of at most %d", maxIdempotentInFlight)
	}
	return s
}

func (a *Args) producerTimeouts() (delivery, request time.Duration) {
	delivery = a.limit("timeout", 2*time.Minute)
	return delivery, a.limit("request-timeout", min(delivery, simclient.DefaultRequestTimeout))
}

// production is one run of a produce step.
type production struct {
	*recipe
	Outcome
	all      *workloads
	producer *simclient.Producer
	timer    *clock.Timer
	headers  []kmsg.Header
	// onAnswered is called when nothing is left to send, and no answer is missing.
	onAnswered func()
}

// emit hands the producer the next record, or all of them if there is no rate.
func (p *production) emit() {
	delivered := p.delivered
	for p.Sent < p.count {
		p.Sent++
		m := simclient.Message{Topic: p.Topic, Partition: p.Index, Headers: p.headers, Done: delivered}
		if p.hasKey {
			m.Key = p.fill(p.key)
		}
		if p.hasValue {
			m.Value = p.fill(p.value)
		} else if !p.tombstone {
			p.all.numbered++
			m.Value = strconv.AppendInt(nil, int64(p.all.numbered), 10)
		}
		p.producer.Send(m)
		if p.pace > 0 && p.Sent < p.count {
			p.timer.Reset(p.pace)
			return
		}
	}
}

func (p *production) fill(pattern string) []byte {
	return []byte(strings.ReplaceAll(pattern, numberMark, strconv.Itoa(p.Sent)))
}

func (p *production) delivered(d simclient.Delivery) {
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

func (p *production) outcome() *Outcome { return &p.Outcome }

func (p *production) end(crash bool) {
	p.timer.Stop()
	if crash && !p.Done {
		p.producer.Crash()
	}
	p.review()
}

func (p *production) String() string {
	text := fmt.Sprintf("%s: %d of %s acknowledged", p.Topic, p.Acknowledged, counted(p.Sent, "record"))
	if p.Offset >= 0 {
		text += fmt.Sprintf(", the last at offset %d of partition %d", p.Offset, p.Partition)
	}
	if p.Failed > 0 {
		text += fmt.Sprintf("; %d failed, the last with %s", p.Failed, p.Error)
	}
	return text
}
