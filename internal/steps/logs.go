package steps

import (
	"strconv"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
)

func init() {
	define(Definition{
		Verb: "compact", Group: Logs, Usage: "TOPIC", Example: "compact orders",
		Summary: "Rolls and cleans a compacted topic now, on every replica whose broker runs. Tombstones go in a pass that comes delete.retention.ms after their first.",
		Parse:   onTopic((*core.Cluster).Compact),
	})
	define(Definition{
		Verb: "trim", Group: Logs, Usage: "TOPIC/P OFFSET", Example: "trim orders/0 100",
		Summary: "Deletes the records before OFFSET, as DeleteRecords does. OFFSET is at most the high watermark, for which -1 stands.",
		Parse:   parseTrim,
	})
	define(Definition{
		Verb: "delete-topic", Group: Logs, Usage: "TOPIC", Example: "delete-topic orders",
		Summary: "Deletes a topic.",
		Parse:   onTopic((*core.Cluster).DeleteTopic),
	})
	define(Definition{
		Verb: "recreate", Group: Logs, Usage: "TOPIC", Example: "recreate orders",
		Summary: "Deletes a topic and creates it again: empty, with the same replicas and settings, and a new id.",
		Parse:   onTopic((*core.Cluster).Recreate),
	})
}

func onTopic(control func(*core.Cluster, string) error) func(*Args) Action {
	return func(a *Args) Action {
		topic := a.Word("a topic")
		return direct(func(_ *Context, c *core.Cluster) error { return control(c, topic) })
	}
}

func parseTrim(a *Args) Action {
	name, word := a.Partition(), a.Word("an offset")
	offset, err := strconv.ParseInt(word, 10, 64)
	if err != nil || offset < -1 {
		a.Failf("%q is not an offset; write a whole number, or -1 for the high watermark", grammar.Shorten(word))
	}
	return direct(func(_ *Context, c *core.Cluster) error { return c.Trim(name.Topic, name.Index, offset) })
}
