package steps

import (
	"cmp"
	"math"
	"time"

	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/simclient"
	"github.com/ksim/ksim/internal/steps/workload"
)

func init() {
	define(Definition{
		Verb: "process", Group: Workloads,
		Usage: "IN OUT [group=G] [transaction=ID] [records=N] [interval=D] [abort-every=N] [crash-every=N] [isolation=L] [transaction-timeout=D] [transaction-version=1|2] " +
			"[timeout=D] [request-timeout=D] [session-timeout=D] [give-up=D] [client=ID] [background] [for=D] [name=N]",
		Summary: "Copies one topic to another with a simulated application, which commits its offsets in each transaction or, without one, after its writes. " +
			"It aborts and rewinds after an error, and restarts if it is fenced or cannot tell the outcome. It ends with its input or, in the background, at `end`. `expect output` judges it.",
		Example: "process orders invoices transaction=billing",
		Parse:   parseProcess,
	})
}

func parseProcess(a *Args) Action {
	m := a.manner()
	s := simclient.ProcessorSettings{
		Records: int(a.Int("records", 10, 1, maxProduced)), Interval: a.Span("interval", 0),
		AbortEvery: int(a.Int("abort-every", 0, 2, math.MaxInt32)),
		CrashEvery: int(a.Int("crash-every", 0, 2, math.MaxInt32)),
		Stays:      m.stays(), Patience: a.limit("give-up", 5*time.Minute),
		Producer: simclient.ProducerSettings{Acks: -1, Retries: math.MaxInt32, Idempotent: true,
			InFlight: maxIdempotentInFlight, Transaction: a.transactionSettings()},
	}
	p := &s.Producer
	p.ClientID = a.Text("client", cmp.Or(p.Transaction.ID, "processor"))
	p.Timeout, p.RequestTimeout = a.producerTimeouts()
	s.Consumer = simclient.ConsumerSettings{
		ClientID: p.ClientID, Group: a.Text("group", "processor"), Partition: simclient.AnyPartition,
		Reset:         simclient.ResetEarliest,
		ReadCommitted: a.readsCommitted(readCommitted), RequestTimeout: p.RequestTimeout,
		SessionTimeout: a.limit("session-timeout", simclient.DefaultSessionTimeout),
	}
	switch s.Consumer.Topic, s.Output = a.inputAndOutput(); {
	case s.Consumer.Group == "":
		a.Failf("the group's name is empty")
	case s.AbortEvery > 0 && p.Transaction.ID == "":
		a.Failf("abort-every needs a transaction to abort; give transaction=ID")
	case s.Interval >= s.Patience:
		a.Failf("with interval=%v it would give up before its first commit; give a longer give-up", s.Interval)
	}
	return m.action(func(all *workload.Set) (workload.Workload, error) { return all.Process(s), nil })
}

func (a *Args) inputAndOutput() (input, output string) {
	input, output = a.Word("the input topic"), a.Word("the output topic")
	for _, name := range []string{input, output} {
		if err := metadata.CheckTopicName(name); err != nil {
			a.Failf("%s", err.Message)
		}
	}
	if input == output {
		a.Failf("the input and the output must be two topics")
	}
	return input, output
}
