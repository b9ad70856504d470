package steps

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/steps/grammar"
)

func init() {
	define(Definition{
		Verb: "topic", Group: SetUp, Usage: "NAME [partitions=N] [replication=N | replicas=1,2,3] [KEY=VALUE]...",
		Summary: "Creates a topic with Kafka's topic settings. With replicas, every partition has those, and the first leads.",
		Example: "topic payments partitions=3 min.insync.replicas=2",
		Parse:   parseTopic,
	})
	define(Definition{
		Verb: "set", Group: SetUp, Usage: "[TOPIC] KEY=VALUE...",
		Summary: "Changes settings of a topic or, without one, the broker settings that Kafka lets change while it runs.",
		Example: "set orders unclean.leader.election.enable=true",
		Parse:   parseSet,
	})
	define(Definition{
		Verb: "reset", Group: SetUp,
		Summary: "Returns to the state after start-up, or to the snapshot that the cluster started from, on the same ports. Clients are dropped, and consumers told to start again; faults, data and the audit are cleared. For clients that live on, use `clear`.",
		Example: "reset",
		Parse:   func(*Args) Action { return reset },
	})
}

func parseTopic(a *Args) Action {
	name := a.Word("the topic's name")
	if err := metadata.CheckTopicName(name); err != nil {
		a.Failf("%s", err.Message)
	}
	a.Alias("replication", "replication.factor", "replication-factor", "rf")
	partitions := int32(a.Int("partitions", 0, 1, controller.MaxPartitions))
	factor := int16(a.Int("replication", 0, 1, math.MaxInt16))
	replicas := a.IDs("replicas")
	if factor != 0 && replicas != nil {
		a.Failf("give either replication or replicas, not both")
	}
	settings := a.Settings(config.Topics)
	return direct(func(_ *Context, c *core.Cluster) error {
		if c.WasRestored(name) {
			c.NoticeIfOther(name, partitions, max(int(factor), len(replicas)), settings)
			return nil
		}
		spec := c.DefaultTopic(name)
		if partitions != 0 {
			spec.Partitions = partitions
		}
		if factor != 0 {
			spec.Factor = factor
		}
		if replicas != nil {
			spec.Assignment, spec.Partitions, spec.Factor = slices.Repeat([][]int32{replicas},
				int(max(spec.Partitions, 1))), -1, -1
		}
		if spec.Config == nil {
			spec.Config = settings
		} else {
			maps.Copy(spec.Config, settings)
		}
		c.NoticeIdle(settings)
		return c.CreateTopic(spec)
	})
}

// TopicFlag reads the value of --topic: NAME, NAME:PARTITIONS[:REPLICATION], or a topic step without its verb.
func TopicFlag(flag string) (*Step, error) {
	words := strings.Fields(flag)
	var tokens []grammar.Token
	for i, word := range words {
		if i > 0 {
			tokens = append(tokens, grammar.Argument(word))
			continue
		}
		for j, part := range strings.SplitN(word, ":", 3) {
			tokens = append(tokens, grammar.Token{Key: []string{"", "partitions", "replication"}[j], Value: part})
		}
	}
	return New("topic", tokens...)
}

func parseSet(a *Args) Action {
	topic, catalog := a.Text("topic", ""), config.Brokers
	if a.HasWord() && topic == "" {
		if topic = a.Word(""); topic == "topic" && a.HasWord() {
			topic = a.Word("")
		}
	}
	if topic != "" {
		catalog = config.Topics
	}
	settings := a.Settings(catalog)
	if len(settings) == 0 {
		a.Failf("no setting is given")
	}
	return direct(func(_ *Context, c *core.Cluster) error {
		c.NoticeIdle(settings)
		if topic != "" {
			return c.SetTopicSettings(topic, settings)
		}
		return c.SetBrokerSettings(settings)
	})
}

func reset(ctx *Context) error {
	for _, script := range ctx.StartUp {
		if slices.Contains(script.Steps, ctx.step) {
			return errors.New("a start-up script cannot reset the cluster, as that would run it again")
		}
	}
	return ctx.Host.Reset(func() error {
		if err := ctx.Do(func(*core.Cluster) error { ctx.last = nil; return nil }); err != nil {
			return err
		}
		return ctx.RunStartUp(context.WithoutCancel(ctx), ctx.Out) // half a reset would help nobody
	})
}

// AddSettings adds settings of the form KEY=VALUE. A later one replaces an earlier one.
func AddSettings(values config.Values, pairs []string) error {
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return fmt.Errorf("the setting %q has no value; write KEY=VALUE", grammar.Shorten(grammar.Redact(pair)))
		}
		if err := grammar.CheckLength(value); err != nil {
			return fmt.Errorf("the value of %s: %w", grammar.Shorten(name), err)
		}
		values[strings.TrimSpace(name)] = value
	}
	return nil
}
