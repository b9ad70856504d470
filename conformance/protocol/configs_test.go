package protocol

import (
	"github.com/twmb/franz-go/pkg/kmsg"
)

// resource is something that has settings.
type resource struct {
	kind kmsg.ConfigResourceType
	name string
}

func (t topic) settings() resource { return resource{kmsg.ConfigResourceTypeTopic, t.name} }

var (
	firstBroker = resource{kmsg.ConfigResourceTypeBroker, "1"}
	allBrokers  = resource{kmsg.ConfigResourceTypeBroker, ""}
)

// describe asks for the named settings, or for all.
func (r resource) describe(names ...string) *kmsg.DescribeConfigsRequest {
	return &kmsg.DescribeConfigsRequest{Version: 4, IncludeSynonyms: true, Resources: []kmsg.DescribeConfigsRequestResource{
		{ResourceType: r.kind, ResourceName: r.name, ConfigNames: names},
	}}
}

func (r resource) alter(op kmsg.IncrementalAlterConfigOp, name string, value *string) *kmsg.IncrementalAlterConfigsRequest {
	return &kmsg.IncrementalAlterConfigsRequest{Version: 1, Resources: []kmsg.IncrementalAlterConfigsRequestResource{
		{ResourceType: r.kind, ResourceName: r.name, Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: name, Op: op, Value: value}}},
	}}
}

func (r resource) set(name, value string) *kmsg.IncrementalAlterConfigsRequest {
	return r.alter(kmsg.IncrementalAlterConfigOpSet, name, &value)
}

func (r resource) unset(name string) *kmsg.IncrementalAlterConfigsRequest {
	return r.alter(kmsg.IncrementalAlterConfigOpDelete, name, nil)
}

func (r resource) replace(name, value string) *kmsg.AlterConfigsRequest {
	return &kmsg.AlterConfigsRequest{Version: 2, Resources: []kmsg.AlterConfigsRequestResource{
		{ResourceType: r.kind, ResourceName: r.name, Configs: []kmsg.AlterConfigsRequestResourceConfig{{Name: name, Value: &value}}},
	}}
}

// showSettings waits for the controller's decisions to arrive, and describes the settings.
func (s *session) showSettings(r resource, names ...string) {
	s.Sync()
	do(s, 1, r.describe(names...))
}

func init() {
	add("configs/describe-at-every-version", func(s *session) {
		t := s.topic("retention.ms=1234567").settings()
		for _, v := range s.versions(kmsg.DescribeConfigs) {
			do(s, 1, with(at(v, t.describe("retention.ms", "max.message.bytes", "odd")), func(r *kmsg.DescribeConfigsRequest) { r.IncludeDocumentation = true }))
			do(s, 1, at(v, s.missingTopic().settings().describe()))
		}
	})
	add("configs/all-of-a-topic", func(s *session) { do(s, 1, s.topic().settings().describe()) })
	add("configs/without-synonyms", func(s *session) {
		do(s, 1, with(s.topic().settings().describe("segment.ms"), func(r *kmsg.DescribeConfigsRequest) { r.IncludeSynonyms = false }))
	})
	add("configs/of-a-broker", func(s *session) {
		do(s, 1, firstBroker.describe("num.partitions", "message.max.bytes", "log.retention.ms", "log.retention.hours", "min.insync.replicas",
			"auto.create.topics.enable", "offsets.retention.minutes", "transaction.max.timeout.ms", "ssl.key.password", "broker.rack", "node.id"))
	})
	add("configs/describe-refused", func(s *session) {
		for _, r := range []resource{{firstBroker.kind, "2"}, {firstBroker.kind, "one"}, {kmsg.ConfigResourceTypeTopic, s.Name("no good")}, {kmsg.ConfigResourceTypeBrokerLogger, ""}, {99, "x"}} {
			do(s, 1, r.describe("num.partitions"))
		}
	})
	add("configs/alter-at-every-version", func(s *session) {
		t := s.topic().settings()
		for _, v := range s.versions(kmsg.IncrementalAlterConfigs) {
			do(s, 1, at(v, t.set("retention.ms", "86400000")))
			do(s, 1, at(v, s.missingTopic().settings().set("retention.ms", "1")))
		}
		s.showSettings(t, "retention.ms")
		do(s, 1, t.unset("retention.ms"))
		s.showSettings(t, "retention.ms")
	})
	add("configs/append-and-subtract", func(s *session) {
		t := s.topic().settings()
		do(s, 1, t.alter(kmsg.IncrementalAlterConfigOpAppend, "cleanup.policy", new("compact")))
		s.showSettings(t, "cleanup.policy")
		do(s, 1, t.alter(kmsg.IncrementalAlterConfigOpSubtract, "cleanup.policy", new("delete")))
		s.showSettings(t, "cleanup.policy")
		do(s, 1, t.alter(kmsg.IncrementalAlterConfigOpAppend, "retention.ms", new("1")))
	})
	add("configs/alter-refused", func(s *session) {
		t := s.topic().settings()
		do(s, 1, t.set("odd", "1"))
		do(s, 1, t.set("retention.ms", "soon"))
		do(s, 1, t.set("min.cleanable.dirty.ratio", "2"))
		do(s, 1, t.alter(kmsg.IncrementalAlterConfigOpSet, "retention.ms", nil))
		do(s, 1, t.unset("odd"))
		do(s, 1, resource{99, "x"}.set("a", "b"))
	})
	add("configs/named-twice", func(s *session) {
		t := s.topic().settings()
		do(s, 1, with(t.set("retention.ms", "1"), func(r *kmsg.IncrementalAlterConfigsRequest) { r.Resources = append(r.Resources, r.Resources[0]) }))
		do(s, 1, with(t.set("retention.ms", "1"), func(r *kmsg.IncrementalAlterConfigsRequest) {
			r.Resources[0].Configs = append(r.Resources[0].Configs, r.Resources[0].Configs[0])
		}))
	})
	add("configs/validate-only", func(s *session) {
		t := s.topic().settings()
		do(s, 1, with(t.set("retention.ms", "1"), func(r *kmsg.IncrementalAlterConfigsRequest) { r.ValidateOnly = true }))
		do(s, 1, with(t.replace("retention.ms", "1"), func(r *kmsg.AlterConfigsRequest) { r.ValidateOnly = true }))
		s.showSettings(t, "retention.ms")
	})
	add("configs/replace-at-every-version", func(s *session) {
		t := s.topic("retention.ms=1234567").settings()
		for _, v := range s.versions(kmsg.AlterConfigs) {
			do(s, 1, at(v, t.replace("max.message.bytes", "5000")))
			do(s, 1, at(v, t.replace("odd", "1")))
			do(s, 1, at(v, s.missingTopic().settings().replace("retention.ms", "1")))
		}
		s.showSettings(t, "retention.ms", "max.message.bytes")
	})
	add("configs/take-effect", func(s *session) {
		t := s.topic()
		do(s, 1, t.settings().set("max.message.bytes", "70"))
		s.Sync()
		do(s, 1, t.produce(0, records("too long")))
	})
	add("configs/of-a-group", func(s *session) {
		g := resource{kmsg.ConfigResourceTypeGroupConfig, s.Name("g")}
		do(s, 1, g.set("consumer.session.timeout.ms", "50000"))
		do(s, 1, g.set("consumer.session.timeout.ms", "1"))
		do(s, 1, g.set("odd", "1"))
		s.showSettings(g, "consumer.session.timeout.ms", "consumer.heartbeat.interval.ms")
	})
	add("configs/list-resources", func(s *session) {
		s.topic()
		do(s, 1, &kmsg.ListConfigResourcesRequest{})
		for _, kinds := range [][]int8{{2}, {4, 8}, {99}} {
			do(s, 1, &kmsg.ListConfigResourcesRequest{Version: 1, ResourceTypes: kinds})
		}
	})
}

func init() {
	secured.addAlone("configs/broker-settings-reach-topics", func(s *session) {
		t := s.topic().settings()
		do(s, 1, allBrokers.set("message.max.bytes", "2000000"))
		do(s, 1, firstBroker.set("message.max.bytes", "3000000"))
		s.showSettings(t, "max.message.bytes")
		do(s, 1, firstBroker.describe("message.max.bytes"))
		do(s, 1, allBrokers.describe())
		do(s, 1, firstBroker.unset("message.max.bytes"))
		do(s, 1, allBrokers.unset("message.max.bytes"))
		s.showSettings(t, "max.message.bytes")
	})
	secured.addAlone("configs/broker-settings-refused", func(s *session) {
		do(s, 1, firstBroker.set("auto.create.topics.enable", "true"))
		do(s, 1, firstBroker.set("message.max.bytes", "many"))
		do(s, 2, firstBroker.set("message.max.bytes", "2000000"))
		do(s, 1, resource{firstBroker.kind, "one"}.set("message.max.bytes", "2000000"))
	})
	add("configs/no-such-logger", func(s *session) {
		do(s, 1, resource{kmsg.ConfigResourceTypeBrokerLogger, "1"}.set("no.such.logger", "INFO"))
	})
	secured.addAlone("configs/min-isr-of-one-broker", func(s *session) {
		do(s, 1, firstBroker.set("min.insync.replicas", "1"))
		do(s, 1, firstBroker.unset("min.insync.replicas"))
		do(s, 1, allBrokers.unset("min.insync.replicas"))
	})
}
