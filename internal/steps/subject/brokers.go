package subject

import (
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/release"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// Broker is the subject "broker".
var Broker = &Subject{
	Name: "broker", Usage: "B", Example: "expect broker 1 state=running fenced=false",
	Summary: "A broker's process, and its standing with the controller.",
	Fields: []Field{{Name: "state", Kind: Text, Choices: []string{"running", "starting", "paused", "down"}},
		{Name: "fenced", Kind: Text, Choices: booleans},
		{Name: config.ReleaseOption, Kind: Text, Choices: release.Names()}},
}

// Parked is the subject "parked".
var Parked = &Subject{
	Name: "parked", Usage: "[API] [TOPIC/P] [broker=B] [client=ID]", Example: "expect parked produce orders/0 count=0",
	Summary: "Clients' requests that a broker has taken and not answered.",
	Fields:  []Field{{Name: "count"}}, Implied: &grammar.Token{Key: "count>", Value: "1"},
}

// Throttled is the subject "throttled".
var Throttled = &Subject{
	Name: "throttled", Usage: "[quota=QUOTA] [user=NAME] [client=ID] [ip=ADDRESS] [broker=B]",
	Example: "expect throttled client=importer count=0",
	Summary: "How often quotas have held somebody back, and the sum of the throttle times.",
	Fields:  []Field{{Name: "count", Kind: Counter}, {Name: "millis", Kind: Counter}},
	Implied: &grammar.Token{Key: "count>", Value: "1"},
}

// Fault is the subject "fault".
var Fault = &Subject{
	Name: "fault", Usage: "NAME", Example: "wait fault slow hits=3",
	Summary: "A fault that was given a name, also after its end.",
	Fields:  []Field{{Name: "hits", Kind: Counter}, {Name: "ended", Kind: Text, Choices: booleans}},
	Implied: &grammar.Token{Key: "hits>", Value: "1"},
}

// ObserveBroker fails for an id that no broker has.
func ObserveBroker(c *core.Cluster, id int32) (Observation, error) {
	for _, b := range c.Brokers() {
		if b.ID == id {
			return Observation{"state": b.State, "fenced": b.Fenced, config.ReleaseOption: b.KafkaVersion}, nil
		}
	}
	return nil, c.CheckBrokers(id)
}

// ObserveFault fails for a name that no fault was given.
func ObserveFault(c *core.Cluster, name string) (Observation, error) {
	fault, err := c.NamedFault(name)
	if err != nil {
		return nil, err
	}
	return Observation{"hits": fault.Hits(), "ended": fault.Ended()}, nil
}
