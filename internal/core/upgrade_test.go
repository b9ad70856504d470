package core_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/release"
)

func newLabAs(t *testing.T, version string, brokerSettings ...string) *lab {
	l := newLabWith(t, core.Options{Brokers: 3, KafkaVersion: version, Settings: settings(brokerSettings...)})
	l.topic("t")
	return l
}

func (l *lab) releases() (names []string) {
	for _, b := range l.Brokers() {
		names = append(names, b.KafkaVersion)
	}
	return names
}

func TestAGroupHasOnlyTheSettingsOfTheRelease(t *testing.T) {
	l, later := newLabAs(t, "4.0"), settings("share.isolation.level=read_committed")
	l.equal("a setting of 4.0", l.SetGroupSettings("g", settings("consumer.session.timeout.ms=50000")), nil)
	l.equal("a later one", fmt.Sprint(l.SetGroupSettings("g", later)),
		`there is no group setting "share.isolation.level" in Kafka 4.0`)
	l.equal("the upgrade", l.Upgrade("4.4", false, 1, 2, 3), nil)
	l.equal("the later one after it", l.SetGroupSettings("g", later), nil)
}

func TestAMixedClusterHasTheFeaturesOfItsOldestRelease(t *testing.T) {
	for _, l := range []*lab{newLabAs(t, "3.9", "2:kafka-version=4.4"), newLabAs(t, "", "1:kafka-version=3.9", "3:kafka-version=3.9")} {
		l.equal("releases", l.releases(), []string{"3.9", "4.4", "3.9"})
		l.equal("features", l.Controller().Features, map[string]int16{release.MetadataVersion: 21})
		_, err := l.AddBroker()
		l.must(err)
		l.equal("the new broker", l.releases()[3], "4.4")
	}
}

func TestABrokersReleaseIsNoSettingWithoutEffect(t *testing.T) {
	var notices []string
	l := newLabWith(t, core.Options{Brokers: 3, Notice: func(text string) { notices = append(notices, text) }})
	l.NoticeIdle(settings("2:kafka-version=3.9"))
	l.equal("notices", notices, []string(nil))
}

func TestAnUpgradedBrokerHasTheDefaultsAndTheBehaviourOfItsRelease(t *testing.T) {
	l := newLabAs(t, "3.6", "min.insync.replicas=4")
	write := func(acks int16, ahead time.Duration) *call {
		l.must(l.Elect("t", 0, 1, false))
		request := produceRequest("t", acks, batch.Build(batch.Options{}, batch.Record{Timestamp: l.Date().Add(ahead).UnixMilli()}).Bytes)
		request.Version = 9
		return l.dial(1).send(request)
	}
	for _, version := range []string{"3.6", "4.4", "3.6"} {
		l.must(l.Upgrade(version, false, 1))
		want := map[string][2]int16{"3.6": {code.None, code.NotEnoughReplicas}, "4.4": {code.InvalidTimestamp, code.None}}[version]
		l.wantProduced(write(1, 2*time.Hour), want[0])
		l.wantProduced(write(-1, 0), want[1]) // only 3.6 does not cap the minimum, on a log that the other has had too
	}
}

func TestFeaturesRiseOnlyAfterTheLastBrokerAndThenBarTheWayBack(t *testing.T) {
	l := newLabAs(t, "3.9")
	levels := map[string]int16{release.MetadataVersion: 25, release.ELRFeature: 1}
	l.must(l.Upgrade("4.4", false, 1, 2))
	l.must(l.Stop(3))
	l.wantError(l.SetFeatures(levels), "before broker 3 is upgraded")
	l.must(l.Upgrade("4.4", false, 3))
	l.wantError(l.SetFeatures(map[string]int16{release.ELRFeature: 1}), "needs metadata.version=23")
	l.must(l.SetFeatures(levels))
	l.equal("reported", l.reportsELR(), true)

	l.wantError(l.Upgrade("3.9", false, 1), "metadata.version=25")
	l.equal("releases", l.releases(), []string{"4.4", "4.4", "4.4"})
	l.wantError(l.SetFeatures(map[string]int16{release.MetadataVersion: 21}), "below 23")
	l.must(l.Upgrade("4.0", false, 1))
	l.must(l.Upgrade("3.9", true, 1))
	l.must(l.Start(1))
	l.equal("state", l.Brokers()[0].State, "down")
	l.must(l.Upgrade("4.4", false, 1))
	l.wantConverged()
}

func TestLoweringFeaturesOpensTheWayBack(t *testing.T) {
	l := newLabAs(t, "4.0")
	l.must(l.Upgrade("4.4", false, 1, 2, 3))
	l.must(l.SetFeatures(map[string]int16{release.MetadataVersion: 29, release.ShareFeature: 1}))
	l.wantErrors(featureRequest(release.MetadataVersion, 25, 2))
	l.wantError(l.Upgrade("4.0", false, 1), "share.version=1")
	l.wantErrors(featureRequest(release.ShareFeature, 0, 2))
	l.must(l.Upgrade("4.0", false, 1, 2, 3))
	l.wantConverged()
}

func TestATopicWithASettingThatTheUpgradeDroppedCanStillBeChanged(t *testing.T) {
	l := newLabAs(t, "3.9")
	l.edit(kmsg.ConfigResourceTypeTopic, "t", "set message.downconversion.enable=false")
	l.must(l.Upgrade("4.4", false, 1))
	l.edit(kmsg.ConfigResourceTypeTopic, "t", "set retention.ms=5")
	l.equal("settings", l.Metadata().Topic("t").Config, settings("retention.ms=5"))
}
