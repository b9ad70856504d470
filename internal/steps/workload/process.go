package workload

import (
	"fmt"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/simclient"
)

// Process starts to copy one topic to another.
func (all *Set) Process(s simclient.ProcessorSettings) Workload {
	return &processing{simclient.NewProcessor(all.cluster, s, &all.Intents), s.Consumer.Topic, s.Output}
}

// processing is one run of a process step.
type processing struct {
	*simclient.Processor
	input, output string
}

func (p *processing) Result() *Outcome {
	o := newOutcome()
	o.Done, o.Error, o.Fetched, o.Handled = p.Done, code.Name(p.Error), p.Fetched, p.Handled
	o.Commits, o.Aborts, o.Restarts = p.Commits, p.Aborts, p.Restarts
	return &o
}

func (p *processing) End(crash bool) {
	if crash {
		p.Crash()
	} else {
		p.Close()
	}
}

func (p *processing) String() string {
	text := fmt.Sprintf("%s to %s: %s in %s, with %s and %s", p.input, p.output,
		counted(p.Handled, "record"), counted(p.Commits, "commit"), counted(p.Aborts, "abort"),
		counted(p.Restarts, "restart"))
	if p.Error != code.None {
		text += "; stopped by " + code.Name(p.Error)
	}
	return text
}
