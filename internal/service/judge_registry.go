package service

import (
	"fmt"
	"slices"

	"github.com/ksim/ksim/internal/outputs"
)

// explainOutage is for an output that was never sent, though its input was committed, while the registry was failing.
func (q inquest) explainOutage(f *Finding, want int, commit *exchange, in input) {
	f.Wire = fmt.Sprintf("%s to the schema registry failed, and %s", plural(q.failedLookUps, "request"),
		commit.committedPast(in))
	f.Mistake = "It takes an error of the schema registry for a bad record, and skips that. Only data that does not " +
		"fit its schema is bad; while the registry is down, retry or stop."
	source := q.inputIndex().SourcesOf(q.wants[want])[0]
	for _, r := range q.difference.Strangers {
		if r.Topic != q.wants[want].Topic && r.Topic != outputs.Effects &&
			slices.Contains(q.inputIndex().SourcesOfRecord(r), source) {
			f.Actual = "nothing; its input went to " + r.Place()
			f.Mistake = "It takes an error of the schema registry for a bad record, and dead-letters a good one. Only " +
				"data that does not fit its schema is bad; while the registry is down, retry or stop."
			return
		}
	}
}
