package steps

import (
	"math"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/simclient"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/schemaargs"
	"github.com/ksim/ksim/internal/steps/workload"
)

const (
	// maxProduced and maxProducedBytes limit one step, as all that it writes stays in memory.
	maxProduced      = 1_000_000
	maxProducedBytes = 1 << 30
	// steadyPace is that of a producer which is given neither a count nor a rate, and goes on.
	steadyPace = 100 * time.Millisecond
	// maxIdempotentInFlight is how many batches of a producer a broker remembers.
	maxIdempotentInFlight = 5
)

func init() {
	define(Definition{
		Verb: "produce", Group: Workloads,
		Usage: "TOPIC[/P] [key=K] [value=V | tombstone] [header=NAME=V]... " + schemaargs.EncodingUsage +
			" [count=N] [rate=N] [acks=0|1|all] [retries=N] [idempotent=on|off] [in-flight=N] [addresses=on|off] [timeout=D] [request-timeout=D] [transaction=ID [abort] [transaction-timeout=D] [transaction-version=1|2]] [client=ID] [background] [for=D] [name=N]",
		Summary: "Writes records with a simulated producer that has the Java client's defaults, and advances until each is acknowledged or given up; `expect result` says which. " +
			"{n} in a key, value or header counts from 1. A tombstone has a null value, as has a header that is only a name. It says so if the topic was created for it. In the background it goes on, at 10 records a second by default, until `end`. With a transactional id, the step is one transaction.",
		Example: "produce orders acks=1 value=a",
		Parse:   parseProduce,
	})
}

func parseProduce(a *Args) Action {
	m := a.manner()
	settings := a.producerSettings()
	abort := (settings.Transaction.ID != "" || len(a.Words()) > 1) && a.Flag("abort")
	if abort && settings.Transaction.ID == "" {
		a.Failf("abort needs a transaction; give transaction=ID")
	}
	r := workload.Recipe{PartitionName: a.topicOrPartition(), Pace: a.pace(), Tombstone: a.Flag("tombstone"), Abort: abort}
	r.Key, r.HasKey = a.Lookup("key")
	r.Value, r.HasValue = a.Lookup("value")
	if r.Tombstone && r.HasValue {
		a.Failf("a tombstone has no value; give one or the other")
	}
	if r.Encoding = schemaargs.Encoding(&a.Args); r.Encoding.Value != nil && !r.HasValue && !r.Tombstone {
		a.Failf("value-schema needs a value, as JSON")
	}
	r.Headers = a.All("header")
	for _, header := range r.Headers {
		if name, _, hasValue := strings.Cut(header, "="); name == "" || !hasValue && strings.Contains(name, ":") {
			a.Failf("write a header as header=NAME=VALUE, not header=%s", grammar.Shorten(header))
		}
	}
	most := min(maxProduced, maxProducedBytes/(len(r.Key)+len(r.Value)+len(strings.Join(r.Headers, ""))+1))
	switch r.Count = int(a.Int("count", 0, 1, int64(most))); {
	case r.Count > 0:
	case !m.stays():
		r.Count = 1
	case r.Pace == 0:
		r.Count, r.Pace = most, steadyPace
	default:
		r.Count = most
	}
	return m.action(func(all *workload.Set) (workload.Workload, error) {
		if err := all.CheckEncoding(&r); err != nil {
			return nil, err
		}
		return all.Produce(&r, settings), nil
	})
}

func (a *Args) producerSettings() simclient.ProducerSettings {
	s := simclient.ProducerSettings{
		ClientID: a.Text("client", "producer"),
		Acks:     map[string]int16{"0": 0, "1": 1, "all": -1, "-1": -1}[a.Choice("acks", "all", "0", "1", "all", "-1")],
		Retries:  int(a.Int("retries", math.MaxInt32, 0, math.MaxInt32)),
		InFlight: int(a.Int("in-flight", maxIdempotentInFlight, 1, math.MaxInt32)),
	}
	s.Addresses = a.Choice("addresses", "off", "on", "off") == "on"
	s.Timeout, s.RequestTimeout = a.producerTimeouts()
	possible := s.Acks == -1 && s.Retries > 0 && s.InFlight <= maxIdempotentInFlight
	if s.Idempotent = a.Switch("idempotent", possible); s.Idempotent && !possible {
		a.Failf("an idempotent producer needs acks=all, retries above 0 and in-flight of at most %d", maxIdempotentInFlight)
	}
	if s.Transaction = a.transactionSettings(); s.Transaction.ID != "" && !s.Idempotent {
		a.Failf("a transaction needs an idempotent producer: acks=all, retries above 0 and in-flight of at most %d",
			maxIdempotentInFlight)
	}
	return s
}

func (a *Args) producerTimeouts() (delivery, request time.Duration) {
	delivery = a.limit("timeout", 2*time.Minute)
	return delivery, a.limit("request-timeout", min(delivery, simclient.DefaultRequestTimeout))
}

func (a *Args) transactionSettings() simclient.TransactionSettings {
	id, given := a.Lookup("transaction")
	left := len(a.Options())
	s := simclient.TransactionSettings{ID: id, Timeout: a.limit("transaction-timeout", time.Minute),
		MaxVersion: int16(a.Int("transaction-version", 2, 1, 2))}
	if id == "" && (given || len(a.Options()) < left) {
		a.Failf("a transaction needs its transactional id; give transaction=ID")
	}
	return s
}
