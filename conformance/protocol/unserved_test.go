package protocol

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ksim/ksim/conformance/internal/observe"
)

// unserved is what Kafka advertises and ksim does not, on purpose. With accidents, it is all that the comparison allows.
var unserved = []struct {
	Subject string
	Keys    []int16
	feature string
}{
	{Subject: "Streams groups", Keys: []int16{88, 89, 93}, feature: "streams.version"},
}

var advertisement = regexp.MustCompile(`^ *\{(?:ApiKey:(\d+)|Name:"([a-z.]+)")[ }]`)

func isUnserved(line string) bool {
	match := advertisement.FindStringSubmatch(line)
	if match == nil {
		return false
	}
	key, _ := strconv.Atoi(match[1])
	for _, u := range unserved {
		if slices.Contains(u.Keys, int16(key)) || u.feature != "" && u.feature == match[2] {
			return true
		}
	}
	return false
}

// withoutUnserved takes the unserved APIs and their features out of Kafka's ApiVersions answers.
func withoutUnserved(answers []observe.Answer) []observe.Answer {
	for i, answer := range answers {
		if strings.HasPrefix(answer.Label, "ApiVersions ") {
			answers[i].Text = strings.Join(slices.DeleteFunc(strings.Split(answer.Text, "\n"), isUnserved), "\n")
		}
	}
	return answers
}
