package groupapi

import (
	"cmp"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
)

// internalTopics creates the changelogs and repartition topics of the streams groups on one process.
type internalTopics struct {
	proc *node.Process
	// failures holds why the last attempt at a topic failed.
	failures map[string]error
}

func newInternalTopics(p *node.Process) *internalTopics {
	return &internalTopics{proc: p, failures: map[string]error{}}
}

// mayCreate is all or nothing, and goes by the permissions of the member whose heartbeat is being served.
func mayCreate(r *frontend.Request, topics []kmsg.TopicInfo) error {
	g := r.Guard()
	for _, t := range topics {
		if !g.Allows(frontend.OpCreate, acl.Cluster) && !g.Allows(frontend.OpCreate, acl.Topic(t.Topic)) {
			return fmt.Errorf("the client may not create %s", t.Topic)
		}
	}
	return nil
}

// createFor begins to create topics, and returns what is known to stand in the way.
func (it *internalTopics) createFor(r *frontend.Request, topics []kmsg.TopicInfo) (err error) {
	if err = mayCreate(r, topics); err != nil {
		return err
	}
	for _, t := range topics {
		err = cmp.Or(err, it.failures[t.Topic])
	}
	it.create(topics, func() {})
	return err
}

// create calls done once the broker knows the outcome, or has given up on the controller.
func (it *internalTopics) create(topics []kmsg.TopicInfo, done func()) {
	errs := make([]*code.Error, len(topics))
	it.proc.Controller.Forward(func(c *controller.Controller) {
		for i, t := range topics {
			errs[i] = createInternalTopic(c, t)
		}
	}, func() {
		for i, t := range topics {
			it.remember(t.Topic, errs[i])
		}
		done()
	}, done)
}

func createInternalTopic(c *controller.Controller, t kmsg.TopicInfo) *code.Error {
	if t.NumPartitions > controller.MaxPartitionsPerRequest {
		return code.Errorf(code.PolicyViolation, "one request may create %d partitions, not %d",
			controller.MaxPartitionsPerRequest, t.NumPartitions)
	}
	spec := controller.TopicSpec{
		Name: t.Topic, Partitions: t.NumPartitions, Factor: cmp.Or(t.ReplicationFactor, -1), Config: config.Values{},
	}
	for _, setting := range t.Configs {
		spec.Config[setting.Key] = setting.Value
	}
	_, err := c.CreateTopic(spec, false)
	return err
}

func (it *internalTopics) remember(topic string, err *code.Error) {
	if err == nil || err.Code == code.TopicAlreadyExists {
		delete(it.failures, topic)
		return
	}
	if it.failures[topic] == nil {
		it.proc.Notice("cannot create the topic %s: %v", topic, err)
	}
	it.failures[topic] = fmt.Errorf("%s cannot be created: %w", topic, err)
}
