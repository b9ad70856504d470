package adminapi

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/metadata"
)

// alteration is a change to the settings of one resource, by either of the APIs for that.
type alteration struct {
	kind    kmsg.ConfigResourceType
	name    string
	edits   []config.Edit
	replace bool // the edits start from nothing
	// refusal is the verdict of the broker, which looks at a change before the controller does.
	refusal *code.Error
}

func (a *alteration) add(name string, op config.Op, value *string) {
	switch {
	case op == config.Delete:
		a.edits = append(a.edits, config.Edit{Name: name, Op: op})
	case value == nil:
		a.refusal = code.Errorf(code.InvalidRequest, "the setting %s has a null value", name)
	default:
		a.edits = append(a.edits, config.Edit{Name: name, Op: op, Value: *value})
	}
}

func (a *alteration) written() []string {
	names := make([]string, len(a.edits))
	for i, e := range a.edits {
		names[i] = e.Name
	}
	return names
}

// apply returns the values that the resource would have.
func (a *alteration) apply(catalog *config.Catalog, current config.Values) (config.Values, *code.Error) {
	if a.replace {
		current = nil
	}
	if slices.ContainsFunc(a.edits, isUnknownOp) {
		return nil, errUnknownOp
	}
	values, err := catalog.Edit(current, a.edits)
	return values, refusalFor(code.InvalidConfig, err)
}

func isUnknownOp(e config.Edit) bool { return e.Op < config.Set || e.Op > config.Subtract }

// errUnknownOp fails all that a request has for the controller.
var errUnknownOp = &code.Error{Code: code.UnknownServerError}

func refusalFor(refusal int16, err error) *code.Error {
	if err == nil {
		return nil
	}
	return code.Errorf(refusal, "%v", err)
}

// alterSettings answers either API. result adds the outcome for one resource to a response.
func alterSettings[R kmsg.Response](
	r *frontend.Request, alterations []alteration, dryRun bool, result func(R, *alteration, *code.Error),
) {
	p, empty := r.Conn.Proc, r.Body.ResponseKind
	screen(p, alterations)
	decide := func(c *controller.Controller) R {
		resp := empty().(R)
		fails := slices.ContainsFunc(alterations, func(a alteration) bool {
			return a.refusal == nil && slices.ContainsFunc(a.edits, isUnknownOp) &&
				alterAtController(p, c, &a, true) == errUnknownOp
		})
		for i := range alterations {
			if a := &alterations[i]; a.refusal != nil || fails {
				result(resp, a, cmp.Or(a.refusal, errUnknownOp))
			} else {
				result(resp, a, alterAtController(p, c, a, dryRun))
			}
		}
		return resp
	}
	if slices.ContainsFunc(alterations, func(a alteration) bool { return a.refusal == nil }) {
		frontend.Relay(r, decide)
	} else {
		r.Answer(decide(nil))
	}
}

// screen refuses what the broker can tell is wrong by itself.
func screen(p *node.Process, alterations []alteration) {
	mentions := map[metadata.Resource]int{}
	for _, a := range alterations {
		mentions[metadata.Resource{Kind: int8(a.kind), Name: a.name}]++
	}
	for i := range alterations {
		a := &alterations[i]
		names := slices.Sorted(slices.Values(a.written()))
		switch {
		case a.refusal != nil:
		case mentions[metadata.Resource{Kind: int8(a.kind), Name: a.name}] > 1:
			a.refusal = code.Errorf(code.InvalidRequest, "the request names the resource more than once")
		case len(slices.Compact(names)) < len(a.edits):
			a.refusal = code.Errorf(code.InvalidRequest, "the request names a setting more than once")
		default:
			a.refusal = screenOne(p, a)
		}
	}
}

func screenOne(p *node.Process, a *alteration) *code.Error {
	if a.kind == kmsg.ConfigResourceTypeTopic {
		return nil // the controller looks at its name, after the edits
	}
	if err := checkResource(p, a.kind, a.name); err != nil {
		return err
	}
	if a.kind == kmsg.ConfigResourceTypeBrokerLogger {
		return screenLoggers(a)
	}
	if a.kind != kmsg.ConfigResourceTypeBroker {
		return nil
	}
	values, refusal := a.apply(config.Brokers, p.Image.BrokerConfig(brokerNamed(p, a)))
	if refusal != nil {
		return refusal
	}
	err := config.CheckDynamic(values, a.name != "")
	if err == nil && a.name != "" {
		err = p.Levels(nil).CheckReplacement(values)
	}
	return refusalFor(code.InvalidRequest, err)
}

// brokerNamed returns this broker's id, or NoBroker if the alteration is for the cluster.
func brokerNamed(p *node.Process, a *alteration) int32 {
	if a.name == "" {
		return metadata.NoBroker
	}
	return p.ID
}

func screenLoggers(a *alteration) *code.Error {
	if a.replace {
		return code.Errorf(code.InvalidRequest, "only IncrementalAlterConfigs changes log levels")
	}
	for _, e := range a.edits {
		switch {
		case e.Op > config.Delete || e.Op == config.Delete && e.Name == config.RootLogger:
			return code.Errorf(code.InvalidRequest, "a log level can only be set or, except for %s, deleted",
				config.RootLogger)
		case config.Loggers.Find(e.Name) == nil:
			return code.Errorf(code.InvalidConfig, "there is no logger %q", e.Name)
		}
	}
	return nil
}

func alterAtController(p *node.Process, c *controller.Controller, a *alteration, dryRun bool) *code.Error {
	switch a.kind {
	case kmsg.ConfigResourceTypeTopic:
		return alterTopic(p, c, a, dryRun)
	case kmsg.ConfigResourceTypeBroker:
		return alterBroker(c, brokerNamed(p, a), a, dryRun)
	case kmsg.ConfigResourceTypeBrokerLogger:
		return alterResource(c, loggerResource(p), config.Loggers, a, dryRun)
	case kmsg.ConfigResourceTypeGroupConfig:
		if err := p.Kafka.CheckGroupSettings(a.written()); err != nil {
			return code.Errorf(code.InvalidConfig, "%v", err)
		}
		return alterResource(c, metadata.Resource{Kind: int8(a.kind), Name: a.name}, config.Groups, a, dryRun)
	}
	return alterResource(c, metadata.Resource{Kind: int8(a.kind), Name: a.name}, config.ClientMetrics, a, dryRun)
}

func alterTopic(p *node.Process, c *controller.Controller, a *alteration, dryRun bool) *code.Error {
	topic := c.Image().Topic(a.name)
	values, err := a.apply(c.TopicCatalog(), c.TopicConfig(topic))
	if err == nil {
		err = cmp.Or(checkResource(p, a.kind, a.name), refusalFor(code.InvalidConfig, c.CheckTopicConfig(values)))
	}
	if err == nil && topic == nil {
		err = code.Errorf(code.UnknownTopicOrPartition, "there is no topic %q", a.name)
	}
	if err == nil && !dryRun {
		c.SetTopicConfig(a.name, values)
	}
	return err
}

func alterBroker(c *controller.Controller, id int32, a *alteration, dryRun bool) *code.Error {
	values, err := a.apply(config.Brokers, c.Image().BrokerConfig(id))
	if err == nil {
		err = c.CheckMinISR(id, values, a.written())
	}
	if err == nil && id != metadata.NoBroker && c.Image().Broker(id) == nil {
		err = code.Errorf(code.BrokerIDNotRegistered, "broker %d is not registered", id)
	}
	if err == nil && !dryRun {
		c.SetBrokerConfig(id, values, a.written())
	}
	return err
}

func alterResource(
	c *controller.Controller, resource metadata.Resource, catalog *config.Catalog, a *alteration, dryRun bool,
) *code.Error {
	values, err := a.apply(catalog, c.Image().Resources[resource])
	if err == nil {
		err = checkResourceSettings(c, catalog, values)
	}
	if err == nil && !dryRun {
		c.Store(metadata.SetResourceConfig{Resource: resource, Values: values})
	}
	return err
}

func checkResourceSettings(c *controller.Controller, catalog *config.Catalog, values config.Values) *code.Error {
	switch catalog {
	case config.Groups:
		return refusalFor(code.InvalidConfig, c.Levels(nil).CheckGroup(values))
	case config.Loggers:
		return refusalFor(code.InvalidConfig, catalog.Check(values))
	}
	if err := catalog.Check(values); err != nil {
		return refusalFor(code.InvalidRequest, err)
	}
	return refusalFor(code.InvalidConfig, config.CheckClientMatch(values["match"]))
}
