//go:build differential

package differential

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// tally is what a search has done, without its retries and its shrinking.
type tally struct {
	began                                 time.Time
	sequences, requests, probes, byChance int
	// answers counts Kafka's by API, and by the error codes and states in them.
	answers map[string]map[string]int
	finds   []outcome
	// met counts disagreements by kind, and varied those at which Kafka gave ksim's answer on another try.
	met, varied map[string]int
	// endedAt counts the sequences that ended by chance, by the API of their last request.
	endedAt map[string]int
}

func newTally() tally {
	return tally{
		began: time.Now(), answers: map[string]map[string]int{},
		met: map[string]int{}, varied: map[string]int{}, endedAt: map[string]int{},
	}
}

func (t *tally) count(o outcome) {
	t.sequences++
	t.requests += len(o.kafka)
	if o.chance {
		t.byChance++
		t.endedAt[kmsg.NameForKey(o.ksim[len(o.ksim)-1].request.Key())]++
	}
	for _, played := range o.kafka {
		for _, a := range played.answers {
			if a.step == probe {
				t.probes++
				continue
			}
			api := kmsg.NameForKey(a.response.Key())
			if t.answers[api] == nil {
				t.answers[api] = map[string]int{}
			}
			for _, what := range a.gist() {
				t.answers[api][what]++
			}
		}
	}
}

var (
	errorCodes = regexp.MustCompile(`ErrorCode:(\w+)|(connection closed|no answer)$`)
	landmarks  = regexp.MustCompile(`\bState:"\w+"|AbortedTransactions:\[\s*\{|DivergingEpoch|SkipAssignment`)
)

// gist lists an answer's error codes, or else NONE, and the signs of a deep state.
func (a answer) gist() (gist []string) {
	for _, match := range errorCodes.FindAllStringSubmatch(a.text, -1) {
		gist = append(gist, match[1]+match[2])
	}
	if len(gist) == 0 {
		gist = []string{"NONE"}
	}
	for _, landmark := range landmarks.FindAllString(a.text, -1) {
		gist = append(gist, strings.NewReplacer(`"`, "", ":[", "", "{", "", " ", "", "\n", "").Replace(landmark))
	}
	slices.Sort(gist)
	return slices.Compact(gist)
}

// reached is the gist of a turn.
func reached(t turn) []string {
	gist := []string{kmsg.NameForKey(t.request.Key())}
	if len(t.answers) > 0 && t.answers[0].step != probe {
		gist = append(gist, t.answers[0].gist()...)
	}
	return gist
}

func (t *tally) progress() string {
	return fmt.Sprintf("%v, %d sequences, %d requests and %d probes", time.Since(t.began).Round(time.Second), t.sequences, t.requests, t.probes)
}

func (t *tally) report() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s; %d sequences ended at a random choice of Kafka's: %s\n",
		t.progress(), t.byChance, strings.Join(counted(t.endedAt), ", "))
	for _, api := range slices.Sorted(maps.Keys(t.answers)) {
		fmt.Fprintf(&text, "%s: %s\n", api, strings.Join(counted(t.answers[api]), ", "))
	}
	fmt.Fprintf(&text, "Kinds of answer in which Kafka varies: %d\n%s\n", len(t.varied), strings.Join(counted(t.varied), "\n"))
	fmt.Fprintf(&text, "Kinds of disagreement: %d\n%s", len(t.met), strings.Join(counted(t.met), "\n"))
	return text.String()
}

func counted(counts map[string]int) (entries []string) {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		entries = append(entries, fmt.Sprint(name, " ×", counts[name]))
	}
	return entries
}

func (o outcome) lastTurn() outcome {
	last := len(o.ksim) - 1
	return outcome{prefix: o.prefix, ksim: o.ksim[last:], kafka: o.kafka[last:]}
}

// describe writes a request down as it went over the wire, without the fields that have their default.
func describe(prefix string, request kmsg.Request) string {
	sent := kmsg.RequestForKey(request.Key())
	sent.SetVersion(request.GetVersion())
	must(sent.ReadFrom(request.AppendTo(nil)))
	return kmsg.NameForKey(request.Key()) + strings.ReplaceAll(spell(reflect.ValueOf(sent)), prefix, "$")
}

func spell(value reflect.Value) string {
	var parts []string
	switch value = reflect.Indirect(value); {
	case !value.IsValid():
		return "null"
	case value.Kind() == reflect.String:
		return fmt.Sprintf("%.80q", value)
	case value.Kind() == reflect.Array, value.Type() == reflect.TypeFor[[]byte]():
		return fmt.Sprintf("<%.120x>", value)
	case value.Kind() == reflect.Slice:
		for i := range value.Len() {
			parts = append(parts, spell(value.Index(i)))
		}
		return "[" + strings.Join(parts, " ") + "]"
	case value.Kind() != reflect.Struct:
		return fmt.Sprint(value)
	}
	defaults := reflect.New(value.Type())
	defaults.Interface().(interface{ Default() }).Default()
	for i := range value.NumField() {
		if !reflect.DeepEqual(value.Field(i).Interface(), defaults.Elem().Field(i).Interface()) {
			parts = append(parts, value.Type().Field(i).Name+":"+spell(value.Field(i)))
		}
	}
	return "{" + strings.Join(parts, " ") + "}"
}
