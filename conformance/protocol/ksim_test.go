package protocol

import (
	"slices"
	"testing"
	"time"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/conformance/internal/observe"
)

// likeTheRealCluster holds the settings of internal/kafka that show in answers.
var likeTheRealCluster = []string{"log.index.size.max.bytes=1048576", "1:log.dirs=/data/1", "2:log.dirs=/data/2", "3:log.dirs=/data/3"}

func startKsim(t *testing.T, r release, u *setup) *target {
	options := []broker.Option{broker.KafkaVersion(r.name), broker.ColdStart(), broker.Set(likeTheRealCluster...), broker.Set(u.settings...), broker.Logf(func(string, ...any) {})}
	if u.secure {
		options = append(options, broker.Set("super.users=User:"+admin, "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
			"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer"))
		for name, password := range passwords {
			options = append(options, broker.User(name, password))
		}
	}
	cluster := broker.Start(t, options...)
	to := connect(t, u, cluster.Addrs())
	to.wait = func(condition string) {
		_ = cluster.Run(t.Context(), "wait "+condition+" within=5m") // it fails the test
	}
	to.Wait = 20 * time.Second
	return to
}

func TestKsimAnswersAsKafkaDid(t *testing.T) {
	for _, r := range releases {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			recorded := r.answers(t)
			start := func(t *testing.T, u *setup) *target { return startKsim(t, r, u) }
			runCases(t, 64, start, func(t *testing.T, c testCase, answers []observe.Answer, err error) {
				want, isRecorded := recorded[c.name]
				if !isRecorded && r == releases[0] {
					t.Fatal("this case has no recording; see doc.go")
				} else if !isRecorded {
					t.Skip("not recorded on this release")
				}
				want, answers = accidentIn(c.name).allow(t, want, answers)
				diff := observe.Diff(inLabelOrder(byLabel(want)), inLabelOrder(byLabel(answers)))
				if err != nil {
					diff += err.Error()
				}
				if diff != "" {
					t.Errorf("answers differ (-Kafka +ksim):\n%s", diff)
				}
			})
		})
	}
}

func TestCaseNamesAreUnique(t *testing.T) {
	if n := len(slices.CompactFunc(sortedCases(), func(a, b testCase) bool { return a.name == b.name })); n != len(cases) {
		t.Errorf("%d cases have %d names", len(cases), n)
	}
}
