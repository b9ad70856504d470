package protocol

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/ksim/ksim/conformance/internal/observe"
)

func TestEachReleaseIsTakenForItself(t *testing.T) {
	const name = "cluster/api-versions-at-every-version"
	c := cases[slices.IndexFunc(cases, func(c testCase) bool { return c.name == name })]
	for _, r := range releases {
		t.Run(r.name, func(t *testing.T) {
			to := startKsim(t, r, c.setup)
			answers, err := c.run(to)
			must(t, err)
			// Here a missing recording or an entry among the accidents would be no excuse.
			want := inLabelOrder(byLabel(r.answers(t)[name]))
			if diff := observe.Diff(want, inLabelOrder(byLabel(answers))); diff != "" {
				t.Errorf("ApiVersions differs (-Kafka +ksim):\n%s", diff)
			}

			s := to.session(c.setup, t.Name())
			defer s.Close()
			must(t, observe.Run(func() {
				offered := kversion.FromApiVersionsResponse(do(s, 1, apiVersions(3, "observer")))
				if guess := offered.VersionGuess(); guess != "v"+r.name {
					t.Errorf("franz-go takes it for %q", guess)
				}
			}))
		})
	}
}
