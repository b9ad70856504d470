//go:build kfake

package protocol

import (
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/ksim/ksim/conformance/internal/observe"
)

func startKfake(t *testing.T, u *setup) *target {
	options := []kfake.Opt{kfake.NumBrokers(2), kfake.DefaultNumPartitions(1), kfake.AllowAutoTopicCreation()}
	if u.secure {
		options = append(options[:2], kfake.EnableSASL(), kfake.EnableACLs(),
			kfake.Superuser("PLAIN", admin, passwords[admin]), kfake.User("PLAIN", alice, passwords[alice]))
	}
	cluster, err := kfake.NewCluster(options...)
	must(t, err)
	t.Cleanup(cluster.Close)
	// kfake counts from 0. Its last broker at the start is its controller, and the cases send most changes to broker 1.
	addrs := cluster.ListenAddrs()[1:]
	for id := int32(2); id <= 3; id++ {
		_, port, err := cluster.AddNode(id, 0)
		must(t, err)
		addrs = append(addrs, fmt.Sprint("127.0.0.1:", port))
	}
	must(t, cluster.RemoveNode(0))
	to := connect(t, u, addrs)
	to.leaders, to.Wait = cluster, 15*time.Second
	return to
}

// crashKfake lists the cases on which kfake panics.
var crashKfake = []string{
	"found/protocol-listed-twice", "found/successor-lists-a-protocol-twice", "found/successor-drops-the-protocol",
	"found/downgrade-without-a-common-protocol", "found/deadlocked-group-stays-subscribed",
}

// TestKfake writes down how kfake's answers compare with Kafka's. A difference does not fail it.
func TestKfake(t *testing.T) {
	recorded, verdicts := releases[0].answers(t), readResults(t, kfakeResults)
	all := cases
	defer func() { cases = all }()
	cases = slices.DeleteFunc(slices.Clone(all), func(c testCase) bool { return slices.Contains(crashKfake, c.name) })
	runCases(t, 64, startKfake, func(t *testing.T, c testCase, answers []observe.Answer, err error) {
		t.Logf("error %v, and answers (-Kafka +kfake):\n%s", err, observe.Diff(recorded[c.name], alsoAskedOf(recorded[c.name], answers)))
		verdicts.set(c.name, kfakeVerdict(byLabel(recorded[c.name]), answers, err))
	})
	verdicts.write(t)
}

// alsoAskedOf keeps the answers to those requests that Kafka got too.
func alsoAskedOf(kafka, answers []observe.Answer) []observe.Answer {
	asked := byLabel(kafka)
	return slices.DeleteFunc(slices.Clone(answers), func(a observe.Answer) bool { return asked[a.Label] == "" })
}

// kfakeVerdict looks only at requests that both got, so offering other versions is no difference.
func kfakeVerdict(kafka map[string]string, answers []observe.Answer, err error) string {
	verdict, compared := same, 0
	for _, answer := range answers {
		want, asked := kafka[answer.Label]
		switch {
		case answer.Text == observe.NotOffered && want != answer.Text:
			return notRun
		case !asked:
			continue
		case !slices.Equal(outcome(want), outcome(answer.Text)):
			return differs
		case want != answer.Text:
			verdict = sameCodes
		}
		compared++
	}
	if err != nil || compared == 0 {
		return notRun
	}
	return verdict
}

var outcomePart = regexp.MustCompile(`ErrorCode:\w+|^[a-z ]+$`)

// outcome is an answer's error codes, or the failure in its place.
func outcome(text string) []string {
	return slices.Sorted(slices.Values(outcomePart.FindAllString(text, -1)))
}
