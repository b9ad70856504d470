package outputs

import (
	"encoding/json"
	"slices"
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
	name := lastName(path)
	return isNumberOrFlag(value) && !m.inputs.names[name] && runField().MatchString(name)
}

// isNumberOrFlag also knows them as decoded records have them: Protobuf quotes a 64-bit number and ends a duration
// in s, and Avro wraps the value of a union in the name of its type.
func isNumberOrFlag(value any) bool {
	switch value := value.(type) {
	case json.Number, bool:
		return true
	case string:
		_, is := numberOf(strings.TrimSuffix(value, "s"))
		return is
	case map[string]any:
		return len(value) == 1 && slices.ContainsFunc([]string{"int", "long", "float", "double", "boolean"},
			func(branch string) bool { return isNumberOrFlag(value[branch]) })
	}
	return false
}

func lastName(path string) string { return plainName(path[strings.LastIndex(path, ".")+1:]) }

func plainName(name string) string { return separators.Replace(strings.ToLower(name)) }

// fieldName finds what may name a field, in JSON or in plain text.
var fieldName = lazily(`\pL[\w-]*`)
