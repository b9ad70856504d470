package steps

import (
	"fmt"
	"strings"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/simclient"
)

func init() {
	defineSubject(Subject{
		Name: "output", Usage: "IN OUT", Example: "expect output orders invoices missing=0 duplicated=0 aborted=0",
		Summary: "Compares a copy with its input, by key and value, as a read_committed reader sees both. `aborted` records are visible although nobody asked to commit them or their source, " +
			"`unexpected` ones have no source, and `withheld` ones are not readable yet. `problems` is the sum of these and of missing and duplicated; without a condition it must be 0.",
		Fields: []Field{
			{Name: "records"}, {Name: "missing"}, {Name: "duplicated"}, {Name: "aborted"}, {Name: "unexpected"}, {Name: "withheld"}, {Name: "problems"}, {Name: "values", Kind: List},
		},
		Implied: &Token{"problems", "0"},
		Parse: func(a *Args) Probe {
			input, output := a.inputAndOutput()
			return func(ctx *Context, c *core.Cluster) (Observation, error) {
				if _, err := c.Partition(input, 0); err != nil { // or a slip in its name would pass
					return nil, err
				}
				in, withheldIn := readCommittedTopic(c, input)
				out, withheldOut := readCommittedTopic(c, output)
				return judgeCopy(in, out, withheldIn+withheldOut, &ctx.workloadsOn(c).intents), nil
			}
		},
	})
}

// placedRecord is a record and where it is.
type placedRecord struct {
	batch.Record
	in PartitionName
}

// readCommittedTopic finds nothing in a topic that does not exist yet.
func readCommittedTopic(c *core.Cluster, topic string) (records []placedRecord, withheld int) {
	for index := int32(0); ; index++ {
		v, err := c.ReadCommitted(topic, index)
		if err != nil {
			return records, withheld
		}
		for _, r := range v.Records() {
			records = append(records, placedRecord{r, PartitionName{topic, index}})
		}
		withheld += v.Withheld
	}
}

func judgeCopy(in, out []placedRecord, withheld int, intents *simclient.Intents) Observation {
	const mostShown = 10
	counts, wrong := map[string]int{}, 0
	var detail, values []string
	blame := func(fault string, r placedRecord) {
		counts[fault]++
		if wrong++; wrong <= mostShown {
			detail = append(detail, fmt.Sprintf("%s: %s offset %d, value %q", fault, r.in, r.Offset, shorten(string(r.Value))))
		}
	}
	type content struct{ key, value string }
	owed := map[content]int{}
	for _, r := range in {
		if intents.Forbids(r.Record) {
			blame("aborted", r)
		} else {
			owed[content{string(r.Key), string(r.Value)}]++
		}
	}
	for _, r := range out {
		values = append(values, string(r.Value))
		same := content{string(r.Key), string(r.Value)}
		switch left, known := owed[same]; {
		case intents.Forbids(r.Record):
			blame("aborted", r)
		case !known:
			blame("unexpected", r)
		case left == 0:
			blame("duplicated", r)
		default:
			owed[same]--
		}
	}
	for _, r := range in {
		if same := (content{string(r.Key), string(r.Value)}); owed[same] > 0 {
			owed[same]--
			blame("missing", r)
		}
	}
	return Observation{
		"records": len(out), "missing": counts["missing"], "duplicated": counts["duplicated"], "aborted": counts["aborted"], "unexpected": counts["unexpected"],
		"withheld": withheld, "problems": wrong + withheld, "values": values, detailField: strings.Join(detail, "\n"),
	}
}
