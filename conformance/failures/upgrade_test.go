package failures

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

// The upgrade types of UpdateFeatures.
const (
	upgrade int8 = iota + 1
	downgrade
	unsafeDowngrade
)

var scriptVersion = regexp.MustCompile(`(?m)^cluster.* kafka-version=(\S+)`)

// releaseOf returns the release as which a script's cluster starts.
func releaseOf(script string) string {
	if match := scriptVersion.FindStringSubmatch(script); match != nil {
		return releases[slices.IndexFunc(releases, func(r string) bool { return strings.HasPrefix(r, match[1]) })]
	}
	return latest
}

// levelsOf returns what Kafka's tool asks for when it is given a release.
func levelsOf(version string) string {
	return map[string]string{
		"4.4": "metadata.version=33 eligible.leader.replicas.version=1 group.version=1 share.version=2 " +
			"streams.version=1 transaction.version=2",
	}[version]
}

func mixedReleases(l *lab) {
	l.create(everyRole)
	name := 'a'
	roll := func(line string) {
		l.do(line)
		l.settle(time.Now())
		l.showFeatures()
		l.writeAndShow(name, -1)
		name++
	}
	ask := func(kind int8, requests ...string) {
		for _, levels := range requests {
			l.announce([]string{upgrade: "raise ", downgrade: "lower ", unsafeDowngrade: "lower unsafely "}[kind] + levels)
			l.observe("%s", code.Name(l.updateFeatures(2, kind, levels)))
		}
	}
	ask(downgrade, "metadata.version=20", "metadata.version=16", "metadata.version=21")
	ask(upgrade, "metadata.version=21", "metadata.version=22", "group.version=1")
	roll("upgrade 2 4.4")
	ask(upgrade, "metadata.version=22", "group.version=1", "transaction.version=2", "group.version=0", "no.such=0")
	roll("upgrade 1 4.4")
	roll("upgrade 1 3.9")
	roll("upgrade 1 4.0")
	l.do("stop 3")
	ask(upgrade, "metadata.version=22") // a broker that is down still counts
	roll("upgrade 3 4.4")
	ask(upgrade, "eligible.leader.replicas.version=1", "share.version=1", "metadata.version=26", "kraft.version=0",
		"group.version=1", "transaction.version=2", "metadata.version=22 share.version=1", "metadata.version=22")
	ask(downgrade, "metadata.version=21", "group.version=0 transaction.version=0", "group.version=1")
	ask(upgrade, "metadata.version=25 eligible.leader.replicas.version=1")
	ask(downgrade, "metadata.version=24", "metadata.version=22")
	ask(unsafeDowngrade, "metadata.version=22")
	roll("upgrade 1 4.4")
	ask(upgrade, "streams.version=1", "share.version=1", "share.version=2", "metadata.version=29", "streams.version=1",
		"share.version=2")
	ask(downgrade, "metadata.version=25")
	roll("upgrade 1 4.0 force")
	l.observe("broker 1 is %s", l.brokerFacts(1)["state"])
	ask(upgrade, "metadata.version=30", "share.version=2", "metadata.version=31", "share.version=2", levelsOf("4.4"))
	ask(downgrade, "metadata.version=32")
	roll("upgrade 1 4.4")
}

// updateFeatures takes levels as NAME=LEVEL, and returns the first error. It leaves time for all brokers to hear.
func (l *lab) updateFeatures(broker int32, kind int8, levels string) int16 {
	request := &kmsg.UpdateFeaturesRequest{Version: 1, TimeoutMillis: adminTimeoutMillis}
	for pair := range strings.FieldsSeq(levels) {
		name, level, _ := strings.Cut(pair, "=")
		request.FeatureUpdates = append(request.FeatureUpdates, kmsg.UpdateFeaturesRequestFeatureUpdate{
			Feature: name, MaxVersionLevel: int16(must(strconv.Atoi(level))), UpgradeType: kind,
		})
	}
	response, err := call[*kmsg.UpdateFeaturesResponse](l.target, broker, request)
	l.check(err)
	l.sleep(pollInterval)
	for _, result := range response.Results {
		if result.ErrorCode != code.None {
			return result.ErrorCode
		}
	}
	return response.ErrorCode
}

// showFeatures observes what each broker tells a client about its release, and about the cluster's features.
func (l *lab) showFeatures() {
	for _, id := range l.brokers.where(health.answers) {
		response, err := call[*kmsg.ApiVersionsResponse](l.target, id, &kmsg.ApiVersionsRequest{
			Version: 4, ClientSoftwareName: "observer", ClientSoftwareVersion: "1",
		})
		l.check(err)
		var fields []string
		for _, f := range response.FinalizedFeatures {
			fields = append(fields, fmt.Sprintf("%s=%d", f.Name, f.MaxVersionLevel))
		}
		slices.Sort(fields)
		produce := slices.IndexFunc(response.ApiKeys, func(k kmsg.ApiVersionsResponseApiKey) bool { return k.ApiKey == 0 })
		l.observe("broker %d: Produce up to v%d, %s", id, response.ApiKeys[produce].MaxVersion, strings.Join(fields, " "))
	}
}
