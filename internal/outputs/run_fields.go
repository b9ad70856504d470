package outputs

import (
	"encoding/json"
	"strings"
)

var (
	// runField matches the usual names for how the work went, in lower case and without separators.
	runField = lazily(`^(?:(?:delivery|send)?(?:attempts?|retry|retries|tries)(?:count|no|number)?|` +
		`(?:is)?(?:redelivered|retried|retry)|(?:re)?deliverycount|restarts|restartcount|` +
		`(?:group)?generation(?:id)?|(?:member|leader|producer)epoch|batch(?:size|id|no|number)|` +
		`(?:took|elapsed|latency|lag|uptime|processing(?:time|duration)?)(?:[mun]?s|millis|seconds|secs?)?)$`)
	separators = strings.NewReplacer("_", "", "-", "")
)

// isAboutTheRun finds a number or a flag such as "attempt" or "took_ms" that does not come from the input. Runs
// without faults agree on it, and a fault rightly changes it.
func (m *mask) isAboutTheRun(path string, value any) bool {
	switch value.(type) {
	case json.Number, bool:
		name := path[strings.LastIndex(path, ".")+1:]
		return !m.inputs.names[plainName(name)] && runField().MatchString(plainName(name))
	}
	return false
}

func plainName(name string) string { return separators.Replace(strings.ToLower(name)) }

// fieldName finds what may name a field, in JSON or in plain text.
var fieldName = lazily(`\pL[\w-]*`)
