package steps

import (
	"math"
	"strings"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/release"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/subject"
)

func init() {
	define(Definition{
		Verb: "upgrade", Group: Brokers, Usage: "B... VERSION [force]", Example: "upgrade 2 4.4", Parse: parseUpgrade,
		Summary: "`restart` as another Kafka release, newer or older. It refuses one that lacks the cluster's features; " +
			"with force, the broker stops and then fails to start.",
	})
	define(Definition{
		Verb: "features", Group: Brokers, Usage: "[VERSION] [FEATURE=LEVEL]...", Example: "features group.version=0",
		Summary: "Raises or lowers features, as kafka-features.sh does. VERSION stands for the levels that a new " +
			"cluster of that release has. Every registered broker must support them.",
		Parse: parseFeatures,
	})
	defineSubject(subject.Controller, func(*Args) Probe {
		return func(_ *Context, c *core.Cluster) (subject.Observation, error) {
			return subject.ObserveController(c), nil
		}
	})
}

func (a *Args) asRelease(version string) *release.Release {
	kafka, err := release.Find(version)
	if err != nil || version == "" {
		a.Failf("%q is not a Kafka release that ksim offers; choose from %s", grammar.Shorten(version),
			strings.Join(release.Names(), ", "))
		return release.Newest()
	}
	return kafka
}

func parseUpgrade(a *Args) Action {
	force, words := a.Switch("force", false), []string{a.Word("a broker"), a.Word("a release such as 4.4")}
	for a.HasWord() {
		words = append(words, a.Word(""))
	}
	kafka := a.asRelease(words[len(words)-1])
	var brokers []Selector
	for _, word := range words[:len(words)-1] {
		if strings.EqualFold(word, "controller") {
			a.Failf("the controller needs no upgrade: it acts as the newest release among the brokers")
		}
		brokers = append(brokers, a.selector(word, false))
	}
	return brokerAction(remembered(union(brokers)), func(c *core.Cluster, ids ...int32) error {
		return c.Upgrade(kafka.Name, force, ids...)
	})
}

func parseFeatures(a *Args) Action {
	levels := map[string]int16{}
	if a.HasWord() {
		kafka := a.asRelease(a.Word(""))
		for _, f := range release.Newest().Features {
			if f.Name != release.KRaftFeature { // it belongs to the quorum, which is static
				levels[f.Name] = kafka.Feature(f.Name).Level
			}
		}
	}
	for _, f := range release.Newest().Features {
		if level := a.Int(f.Name, -1, 0, math.MaxInt16); level >= 0 {
			levels[f.Name] = int16(level)
		}
	}
	if len(levels)+len(a.Options()) == 0 {
		a.Failf("give a release or a level, as in `features 4.4` or `features group.version=1`")
	}
	return direct(func(_ *Context, c *core.Cluster) error { return c.SetFeatures(levels) })
}
