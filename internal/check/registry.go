package check

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/seed"
	"github.com/ksim/ksim/internal/serde"
	"github.com/ksim/ksim/internal/standalone"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/schemaargs"
)

// registryOutage outlasts the retries that Confluent's clients make by default, after at most 1, 2 and 4 s.
const registryOutage = 8 * time.Second

// sharesRegistryPort reports whether every trial serves its registry on the same port.
func (o *Options) sharesRegistryPort() bool {
	_, port, _ := standalone.RegistryAddress(o.Registry) // the first run reports a wrong one
	return port != 0
}

// entry is one record of an input, with the options by which the user has chosen its schemas.
type entry struct {
	seed.Record
	encoding []grammar.Token
}

// encode has each line name the schemas of its record, and finds the records that do not fit theirs.
func (s *stream) encode(codec serde.Codec) error {
	for i, e := range s.entries {
		options := e.encoding
		chosen := schemaargs.Encoding(grammar.NewArgs(options))
		key, value := codec.Decode(s.topic, batch.Record{Key: e.Key, Value: e.Value, Headers: e.Headers})
		if subject := s.topic + "-key"; chosen.Key == nil && key == nil && isMeantFor(codec, subject, e.Key) {
			options = append([]grammar.Token{grammar.Option("key-schema", subject)}, options...)
		}
		if subject := s.topic + "-value"; chosen.Value == nil && value == nil && isMeantFor(codec, subject, e.Value) {
			options = append([]grammar.Token{grammar.Option("value-schema", subject)}, options...)
		}
		if err := e.Encode(schemaargs.Encoding(grammar.NewArgs(options)), codec); err != nil {
			return fmt.Errorf("record %d of the input %s: %w", i+1, s.topic, err)
		}
		s.lines[i] = grammar.Print(s.lines[i], options...)
	}
	return nil
}

// isMeantFor holds for what fits a subject that exists, and for a JSON object that should. Anything else is a poison
// pill, and is fed as it is.
func isMeantFor(codec serde.Codec, subject string, data []byte) bool {
	registry, exists := codec.(serde.Registry)
	if !exists || data == nil || len(registry.Describe(subject).Versions) == 0 {
		return false
	}
	_, err := codec.Encode(serde.Choice{Subject: subject}, data)
	return err == nil || json.Valid(data) && bytes.HasPrefix(bytes.TrimSpace(data), []byte("{"))
}

// addRegistryOutages strikes when a schema is first needed, since clients keep the ones that they have.
func (p *planner) addRegistryOutages() {
	if !p.UsesRegistry || len(p.ends) == 0 {
		return
	}
	for _, wave := range []int{len(p.tables), 0} {
		input := "the first input"
		if wave > 0 {
			input += " after " + strings.Join(p.tables, " and ")
		}
		p.add(p.failRegistry(wave, "error=503", "answers 503", input+" comes", false))
	}
	p.add(p.failRegistry(p.usual, "drop=request", "drops connections", "the service restarts after SIGKILL", true))
}

func (r *reference) failRegistry(wave int, effect, does, moment string, restarts bool) fault {
	summary := fmt.Sprintf("the schema registry %s for up to %v, as %s", does, registryOutage, moment)
	return newFault(summary, wave, func(d *draft) {
		d.add("inject registry %s name=outage", effect)
		if restarts {
			restart(d)
		}
		d.feed()
		d.add("sleep %v", spell(r.timing().latency))
		if restarts {
			d.add("run-until ready within=%v", spell(r.startUpWait()))
		}
		d.add("run-until committed within=%v", registryOutage)
		d.add("heal outage")
		d.add("run-until %s within=%v", r.pace(), spell(r.startUpWait()+registryOutage))
		d.noExcuse = true
	}).waiting(registryOutage)
}
