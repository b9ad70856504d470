package core_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/release"
)

const (
	ofTopic   = kmsg.ConfigResourceTypeTopic
	ofBroker  = kmsg.ConfigResourceTypeBroker
	ofLoggers = kmsg.ConfigResourceTypeBrokerLogger
	ofGroup   = kmsg.ConfigResourceTypeGroupConfig
	ofMetrics = kmsg.ConfigResourceTypeClientMetrics
)

// editRequest takes edits such as "set a=1", "delete a", "append a=x" and "subtract a=x".
func editRequest(kind kmsg.ConfigResourceType, name string, edits ...string) *kmsg.IncrementalAlterConfigsRequest {
	ops := map[string]kmsg.IncrementalAlterConfigOp{"set": 0, "delete": 1, "append": 2, "subtract": 3}
	resource := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: kind, ResourceName: name}
	for _, edit := range edits {
		op, pair, _ := strings.Cut(edit, " ")
		key, value, hasValue := strings.Cut(pair, "=")
		setting := kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: key, Op: ops[op]}
		if hasValue {
			setting.Value = &value
		}
		resource.Configs = append(resource.Configs, setting)
	}
	return &kmsg.IncrementalAlterConfigsRequest{Version: 1, Resources: []kmsg.IncrementalAlterConfigsRequestResource{resource}}
}

// wantErrors sends a request to broker 1 and checks the errors that its response holds anywhere.
func (l *lab) wantErrors(req kmsg.Request, want ...int16) {
	l.t.Helper()
	var names []string
	for _, c := range want {
		names = append(names, code.Name(c))
	}
	l.equal(fmt.Sprintf("errors of %+v", req), codesIn(ask[kmsg.Response](l.dial(1), req)), names)
}

func (l *lab) edit(kind kmsg.ConfigResourceType, name string, edits ...string) {
	l.t.Helper()
	l.wantErrors(editRequest(kind, name, edits...))
}

func (l *lab) wantSetting(kind kmsg.ConfigResourceType, name, key, want string) {
	l.t.Helper()
	l.equal(key, *l.describeSettings(kind, name, key).Configs[0].Value, want)
}

func TestAlteredSettingsTakeEffectStrongestFirst(t *testing.T) {
	l, large := newLab(t), strings.Repeat("x", 500)
	dryRun := editRequest(ofBroker, "", "set message.max.bytes=200")
	dryRun.ValidateOnly = true
	l.wantErrors(dryRun)
	l.commit(large)
	l.edit(ofBroker, "", "set message.max.bytes=200")
	l.wantProduced(l.produce(1, 1, large), code.MessageTooLarge)
	l.edit(ofBroker, "1", "set message.max.bytes=2000")
	l.commit(large)
	l.edit(ofTopic, "t", "set max.message.bytes=300")
	l.wantProduced(l.produce(1, 1, large), code.MessageTooLarge)
	l.edit(ofTopic, "t", "delete max.message.bytes", "delete nonsense")
	l.commit(large)
}

func TestAppendStartsFromTheDefaultAndAddsNoDuplicate(t *testing.T) {
	l := newLab(t)
	for range 2 {
		l.edit(ofTopic, "t", "append cleanup.policy=compact")
		l.wantSetting(ofTopic, "t", "cleanup.policy", "delete,compact")
	}
	l.edit(ofTopic, "t", "subtract cleanup.policy=delete,absent")
	l.wantSetting(ofTopic, "t", "cleanup.policy", "compact")
}

func TestLegacyAlterConfigsDropsWhatItDoesNotName(t *testing.T) {
	l := newLab(t)
	l.configure("retention.ms=5000")
	l.wantErrors(&kmsg.AlterConfigsRequest{Version: 2, Resources: []kmsg.AlterConfigsRequestResource{
		{ResourceType: ofTopic, ResourceName: "t", Configs: []kmsg.AlterConfigsRequestResourceConfig{{Name: "segment.ms", Value: new("7000")}}},
		{ResourceType: ofBroker}, // which would drop the cluster's min.insync.replicas
		{ResourceType: ofLoggers, ResourceName: "1"},
	}}, code.InvalidConfig, code.InvalidRequest)
	l.equal("settings", l.Metadata().Topic("t").Config, settings("segment.ms=7000"))
}

func TestRefusedEditsChangeNothing(t *testing.T) {
	l := newLab(t)
	offset := l.Metadata().Offset
	for want, requests := range map[int16][]kmsg.Request{
		code.InvalidConfig: {
			editRequest(ofTopic, "t", "set segment.ms=5", "set nonsense=1"),
			editRequest(ofTopic, "absent", "set retention.ms=x"),
			editRequest(ofTopic, "t", "append retention.ms=1"),
			editRequest(ofBroker, "1", "append metric.reporters="+strings.Repeat("x", 1<<15-1)),
			editRequest(ofBroker, "1", "delete min.insync.replicas"),
			editRequest(ofBroker, "", "delete min.insync.replicas"),
			editRequest(ofGroup, "g", "set consumer.session.timeout.ms=44999"),
			editRequest(ofGroup, "g", "set streams.num.standby.replicas=3"),
			editRequest(ofGroup, "g", "set share.auto.offset.reset=soon"),
			editRequest(ofMetrics, "m", "set match=colour=red"),
			editRequest(ofLoggers, "1", "set root=LOUD"),
			editRequest(ofLoggers, "1", "delete nonsense"),
		},
		code.InvalidRequest: {
			editRequest(ofTopic, "t", "set retention.ms"),
			editRequest(ofTopic, "t", "set segment.ms=1", "delete segment.ms"),
			editRequest(ofTopic, ""),
			editRequest(3, "t"),
			editRequest(ofBroker, "2", "set log.retention.ms=1"),
			editRequest(ofBroker, "1", "set log.retention.ms=x"),
			editRequest(ofBroker, "1", "set num.partitions=2"),
			editRequest(ofBroker, "1", "set num.io.threads=17"),
			editRequest(ofBroker, "1", "set cordoned.log.dirs=/absent"),
			editRequest(ofBroker, "1", "set ssl.keystore.location=/k"),
			editRequest(ofBroker, "", "set listener.name.x.ssl.keystore.location=/k"),
			editRequest(ofMetrics, "m", "set interval.ms=99"),
			editRequest(ofLoggers, "1", "delete root"),
		},
		code.UnknownTopicOrPartition: {editRequest(ofTopic, "absent", "set retention.ms=1")},
	} {
		for _, req := range requests {
			l.wantErrors(req, want)
		}
	}
	twice := editRequest(ofTopic, "t", "set segment.ms=5")
	twice.Resources = append(twice.Resources, twice.Resources...)
	l.wantErrors(twice, code.InvalidRequest, code.InvalidRequest)
	l.equal("metadata offset", l.Metadata().Offset, offset)
}

func TestBrokerHidesPasswordsAndUnknownSettings(t *testing.T) {
	l := newLab(t)
	l.edit(ofBroker, "1", "set listener.name.x.ssl.keystore.password=hunter2", "set plug.in=hunter2", "set listener.name.x.max.connections=5")
	for _, key := range []string{"listener.name.x.ssl.keystore.password", "plug.in"} {
		d := l.describeSettings(ofBroker, "1", key).Configs[0]
		l.equal(key, []bool{d.IsSensitive, d.Value == nil, d.ConfigSynonyms[0].Value == nil}, []bool{true, true, true})
	}
	l.equal("synonyms", synonymsOf(l.describeSettings(ofBroker, "1", "listener.name.x.max.connections")), []string{"2 listener.name.x.max.connections=5", "5 max.connections=2147483647"})
}

func TestGroupsAndSubscriptionsAreListedWhileTheyHaveSettings(t *testing.T) {
	l := newLab(t)
	listed := func(version int16, kinds ...int8) (names []string) {
		for _, r := range ask[*kmsg.ListConfigResourcesResponse](l.dial(2), &kmsg.ListConfigResourcesRequest{Version: version, ResourceTypes: kinds}).ConfigResources {
			names = append(names, r.Name)
		}
		return names
	}
	l.crash(2) // so that it learns of them from a snapshot
	l.edit(ofGroup, "g", "set consumer.session.timeout.ms=50000")
	l.edit(ofMetrics, "m", "set interval.ms=1000")
	l.must(l.Start(2))
	l.settle()
	l.equal("group", synonymsOf(l.describeSettings(ofGroup, "g", "consumer.session.timeout.ms")), []string{"8 consumer.session.timeout.ms=50000", "5 group.consumer.session.timeout.ms=45000"})
	l.equal("subscription", synonymsOf(l.describeSettings(ofMetrics, "m", "interval.ms")), []string{"7 interval.ms=1000"})
	l.equal("all", listed(1), []string{"g", "m", "1", "2", "3", "1", "2", "3", "t"})
	l.equal("at version 0", listed(0), []string{"m"})
	l.edit(ofGroup, "g", "delete consumer.session.timeout.ms")
	l.equal("groups", listed(1, int8(ofGroup)), []string{})
}

func TestLogLevelsFollowTheRootAndEndWithTheProcess(t *testing.T) {
	l := newLab(t)
	l.edit(ofLoggers, "1", "set root=WARN", "set kafka.request.logger=TRACE")
	l.wantSetting(ofLoggers, "1", "kafka.request.logger", "TRACE")
	l.wantSetting(ofLoggers, "1", "kafka", "WARN")
	l.must(l.RollingRestart())
	l.wantSetting(ofLoggers, "1", "kafka.request.logger", "INFO")
}

func TestDocumentationComesOnlyWhenAskedFor(t *testing.T) {
	l := newLab(t)
	for _, asked := range []bool{false, true} {
		resp := ask[*kmsg.DescribeConfigsResponse](l.dial(1), &kmsg.DescribeConfigsRequest{Version: 4, IncludeDocumentation: asked, Resources: []kmsg.DescribeConfigsRequestResource{
			{ResourceType: ofTopic, ResourceName: "t"}, {ResourceType: ofBroker, ResourceName: "1"}, {ResourceType: ofGroup, ResourceName: "g"},
		}})
		for _, resource := range resp.Resources {
			l.equal("has settings", len(resource.Configs) > 20, true)
			for _, d := range resource.Configs {
				l.equal(d.Name, d.Documentation != nil, asked)
			}
		}
	}
}

func TestAlteringNeedsTheController(t *testing.T) {
	l := newLab(t)
	l.cutFromController(1)
	l.wantErrors(editRequest(ofBroker, "1", "set num.partitions=2"), code.InvalidRequest)
	call := l.dial(1).send(editRequest(ofTopic, "t", "set retention.ms=5000"))
	l.wantWaiting(call)
	l.skip(time.Minute)
	l.equal("errors", codesIn(call.response), []string{"REQUEST_TIMED_OUT"})
	l.equal("settings", len(l.Metadata().Topic("t").Config), 0)
}

func featureRequest(name string, level int16, upgradeType int8) *kmsg.UpdateFeaturesRequest {
	return &kmsg.UpdateFeaturesRequest{Version: 2, FeatureUpdates: []kmsg.UpdateFeaturesRequestFeatureUpdate{{Feature: name, MaxVersionLevel: level, UpgradeType: upgradeType}}}
}

func (l *lab) setELR(level int16) {
	l.t.Helper()
	l.wantErrors(featureRequest(release.ELRFeature, level, int8(2-level)))
}

func (l *lab) reportsELR() bool {
	for _, f := range ask[*kmsg.ApiVersionsResponse](l.dial(1), &kmsg.ApiVersionsRequest{Version: 4, ClientSoftwareName: "a", ClientSoftwareVersion: "1"}).FinalizedFeatures {
		if f.Name == release.ELRFeature {
			return true
		}
	}
	return false
}

func TestFeatureUpdatesAreAllOrNothing(t *testing.T) {
	l := newLab(t)
	both, dryRun := featureRequest(release.ELRFeature, 0, 2), featureRequest(release.ELRFeature, 0, 2)
	both.FeatureUpdates, dryRun.ValidateOnly = append(both.FeatureUpdates, featureRequest("share.version", 1, 1).FeatureUpdates...), true
	for _, req := range []kmsg.Request{both, featureRequest(release.ELRFeature, 0, 1), featureRequest(release.ELRFeature, 2, 1), featureRequest("metadata.version", 32, 3)} {
		l.wantErrors(req, code.InvalidUpdateVersion)
	}
	l.wantErrors(dryRun)
	l.equal("reported", l.reportsELR(), true)
	l.wantErrors(&kmsg.UpdateFeaturesRequest{FeatureUpdates: []kmsg.UpdateFeaturesRequestFeatureUpdate{{Feature: release.ELRFeature, AllowDowngrade: true}}})
	l.equal("reported", l.reportsELR(), false)
}

func TestWithoutELRTheLastReplicaStaysInTheISR(t *testing.T) {
	l := newLab(t)
	l.configure("min.insync.replicas=2")
	l.setELR(0)
	l.crash(2, 3)
	l.crash(1)
	l.wantLeader(-1, 1)
	l.wantELR()
}

func TestTurningELROnMovesMinISRToTheCluster(t *testing.T) {
	l := newLab(t, "min.insync.replicas=2")
	l.setELR(0)
	l.edit(ofBroker, "", "delete min.insync.replicas")
	l.edit(ofBroker, "1", "set min.insync.replicas=3")
	l.setELR(1)
	l.equal("synonyms", synonymsOf(l.describeSettings(ofBroker, "1", "min.insync.replicas")), []string{"3 min.insync.replicas=2", "4 min.insync.replicas=2", "5 min.insync.replicas=1"})
	l.crash(3)
	l.crash(2)
	l.wantELR(2)
	l.edit(ofBroker, "", "set min.insync.replicas=2") // even the same value
	l.wantELR()
}

func TestReplicaStaysEligibleWhenELRIsTurnedOff(t *testing.T) {
	l := newLab(t, "min.insync.replicas=2")
	l.assign("u", []int32{2, 3})
	l.must(l.Stop(3))
	l.crash(2)
	l.setELR(0)
	l.must(l.Start(3))
	l.settle()
	l.equal("leader", l.Metadata().Topic("u").Partition(0).Leader, int32(3))
}
