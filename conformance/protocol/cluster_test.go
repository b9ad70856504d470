package protocol

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/conformance/internal/observe"
)

func apiVersions(version int16, software string) *kmsg.ApiVersionsRequest {
	return &kmsg.ApiVersionsRequest{Version: version, ClientSoftwareName: software, ClientSoftwareVersion: "1.0", NodeID: -1}
}

func describeQuorum(version int16, name string, partition int32) *kmsg.DescribeQuorumRequest {
	return &kmsg.DescribeQuorumRequest{Version: version, Topics: []kmsg.DescribeQuorumRequestTopic{
		{Topic: name, Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{Partition: partition}}},
	}}
}

// The kinds of feature update.
const upgrade, downgrade = 1, 2

func updateFeature(version int16, name string, level int16, kind int8) *kmsg.UpdateFeaturesRequest {
	return &kmsg.UpdateFeaturesRequest{Version: version, TimeoutMillis: 60_000, FeatureUpdates: []kmsg.UpdateFeaturesRequestFeatureUpdate{
		{Feature: name, MaxVersionLevel: level, UpgradeType: kind, AllowDowngrade: kind == downgrade},
	}}
}

func init() {
	add("cluster/api-versions-at-every-version", func(s *session) {
		for _, v := range s.versions(kmsg.ApiVersions) {
			do(s, 1, apiVersions(v, "observer"))
		}
	})
	add("cluster/api-versions-from-the-future", func(s *session) { observe.Do(s.Session, 1, apiVersions(99, "observer")) })
	add("cluster/api-versions-with-a-wrong-name", func(s *session) { do(s, 1, apiVersions(3, "no good")) })
	add("cluster/api-versions-for-another-broker", func(s *session) {
		id := quietly(s, 1, metadataOf()).ClusterID
		do(s, 1, with(apiVersions(5, "observer"), func(r *kmsg.ApiVersionsRequest) { r.NodeID = 1 }))
		do(s, 1, with(apiVersions(5, "observer"), func(r *kmsg.ApiVersionsRequest) { r.NodeID, r.ClusterID = 2, id }))
	})
	add("cluster/version-from-the-future", func(s *session) { observe.Do(s.Session, 1, at(99, metadataOf())) })
	add("cluster/api-of-the-controller", func(s *session) { observe.Do(s.Session, 1, &kmsg.BrokerHeartbeatRequest{}) })
	add("cluster/describe-at-every-version", func(s *session) {
		for _, v := range s.versions(kmsg.DescribeCluster) {
			do(s, 2, &kmsg.DescribeClusterRequest{Version: v, EndpointType: 1, IncludeClusterAuthorizedOperations: v != 1, IncludeFencedBrokers: true})
		}
	})
	add("cluster/describe-other-endpoints", func(s *session) {
		do(s, 1, &kmsg.DescribeClusterRequest{Version: 1, EndpointType: 2})
		do(s, 1, &kmsg.DescribeClusterRequest{Version: 1, EndpointType: 9})
	})
	add("cluster/quorum", func(s *session) {
		for v := range int16(2) {
			do(s, 1, describeQuorum(v, "__cluster_metadata", 0))
		}
	})
	add("cluster/quorum-of-another-topic", func(s *session) {
		for _, v := range s.versions(kmsg.DescribeQuorum) {
			do(s, 1, describeQuorum(v, "other", 0))
			do(s, 1, describeQuorum(v, "__cluster_metadata", 1))
		}
	})
	add("cluster/unregister-an-unknown-broker", func(s *session) { do(s, 1, &kmsg.UnregisterBrokerRequest{BrokerID: 9}) })
	add("cluster/features-refused", func(s *session) {
		for _, v := range s.versions(kmsg.UpdateFeatures) {
			do(s, 1, updateFeature(v, "odd.version", 1, upgrade))
			do(s, 1, updateFeature(v, "metadata.version", 999, upgrade))
			do(s, 1, updateFeature(v, "metadata.version", 8, upgrade))
		}
	})
	add("cluster/features-validate-only", func(s *session) {
		do(s, 1, with(updateFeature(1, "transaction.version", 1, downgrade), func(r *kmsg.UpdateFeaturesRequest) { r.ValidateOnly = true }))
	})
	secured.addAlone("cluster/feature-off-and-on", func(s *session) {
		a, t := member{group: s.group("g"), id: "a"}, s.topic()
		do(s, 1, updateFeature(2, "group.version", 0, downgrade))
		s.Sync()
		do(s, a.coordinator, a.subscribe(t))
		do(s, a.coordinator, a.describeConsumers())
		do(s, 1, updateFeature(1, "group.version", 1, upgrade))
		s.Sync()
	})
}

func entity(kind string, name *string) kmsg.AlterClientQuotasRequestEntryEntity {
	return kmsg.AlterClientQuotasRequestEntryEntity{Type: kind, Name: name}
}

func setQuota(key string, value float64, of ...kmsg.AlterClientQuotasRequestEntryEntity) *kmsg.AlterClientQuotasRequest {
	return &kmsg.AlterClientQuotasRequest{Version: 1, Entries: []kmsg.AlterClientQuotasRequestEntry{
		{Entity: of, Ops: []kmsg.AlterClientQuotasRequestEntryOp{{Key: key, Value: value}}},
	}}
}

func quotasOf(kind string, match kmsg.QuotasMatchType, name *string) *kmsg.DescribeClientQuotasRequest {
	return &kmsg.DescribeClientQuotasRequest{Version: 1, Components: []kmsg.DescribeClientQuotasRequestComponent{{EntityType: kind, MatchType: match, Match: name}}}
}

func init() {
	add("quotas/every-version", func(s *session) {
		user := new(s.Name("u"))
		for _, v := range s.versions(kmsg.AlterClientQuotas) {
			do(s, 1, at(v, setQuota([]string{"producer_byte_rate", "consumer_byte_rate"}[v%2], 1000, entity("user", user))))
			s.Sync()
			do(s, 2, at(v, quotasOf("user", kmsg.QuotasMatchTypeExact, user)))
		}
	})
	add("quotas/filters", func(s *session) {
		user := new(s.Name("u"))
		do(s, 1, setQuota("request_percentage", 12.5, entity("user", user), entity("client-id", nil)))
		s.Sync()
		do(s, 1, quotasOf("user", kmsg.QuotasMatchTypeAny, nil))
		do(s, 1, with(quotasOf("user", kmsg.QuotasMatchTypeExact, user), func(r *kmsg.DescribeClientQuotasRequest) { r.Strict = true }))
		do(s, 1, quotasOf("client-id", kmsg.QuotasMatchTypeDefault, nil))
		do(s, 1, &kmsg.DescribeClientQuotasRequest{Version: 1})
	})
	add("quotas/remove-and-validate-only", func(s *session) {
		client := entity("client-id", new(s.Name("c")))
		do(s, 1, setQuota("producer_byte_rate", 1000, client))
		do(s, 1, with(setQuota("producer_byte_rate", 0, client), func(r *kmsg.AlterClientQuotasRequest) { r.Entries[0].Ops[0].Remove = true }))
		do(s, 1, with(setQuota("producer_byte_rate", 5, client), func(r *kmsg.AlterClientQuotasRequest) { r.ValidateOnly = true }))
		s.Sync()
		do(s, 1, quotasOf("client-id", kmsg.QuotasMatchTypeExact, client.Name))
	})
	add("quotas/alter-refused", func(s *session) {
		user := entity("user", new(s.Name("u")))
		do(s, 1, setQuota("odd", 1, user))
		do(s, 1, setQuota("producer_byte_rate", -1, user))
		do(s, 1, setQuota("producer_byte_rate", 1.5, user))
		do(s, 1, setQuota("connection_creation_rate", 1, user))
		do(s, 1, setQuota("producer_byte_rate", 1, entity("odd", user.Name)))
		do(s, 1, setQuota("producer_byte_rate", 1, user, entity("ip", nil)))
		do(s, 1, setQuota("producer_byte_rate", 1))
	})
	add("quotas/describe-refused", func(s *session) {
		do(s, 1, quotasOf("odd", kmsg.QuotasMatchTypeAny, nil))
		do(s, 1, quotasOf("user", kmsg.QuotasMatchTypeExact, nil))
		do(s, 1, quotasOf("user", kmsg.QuotasMatchTypeAny, new("x")))
		do(s, 1, quotasOf("user", 9, nil))
	})
}
