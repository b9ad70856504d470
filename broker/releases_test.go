package broker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/ksim/ksim/broker"
)

func asKafka(t *testing.T, version string, topicOptions ...string) *broker.Cluster {
	t.Helper()
	return broker.Start(t, broker.KafkaVersion(version), broker.ManualClock(), broker.Topic("orders", topicOptions...))
}

func TestEachReleaseAdvertisesItsOwnVersionsAndFeatures(t *testing.T) {
	for version, want := range map[string]string{
		"4.4":   "Produce 0-13, Fetch 4-18, DescribeTopicPartitions 0-0, eligible.leader.replicas.version 1, metadata.version 33",
		"4.0":   "Produce 0-12, Fetch 4-17, DescribeTopicPartitions 0-0, metadata.version 25",
		"3.9.1": "Produce 0-11, Fetch 0-17, DescribeTopicPartitions 0-0, metadata.version 21",
		"3.6":   "Produce 0-9, Fetch 0-15, metadata.version 14",
	} {
		request := &kmsg.ApiVersionsRequest{Version: 3, ClientSoftwareName: "test", ClientSoftwareVersion: "1"}
		response := dialRaw(t, asKafka(t, version).Addrs()[0]).roundTrip(request).(*kmsg.ApiVersionsResponse)
		var got []string
		for _, api := range response.ApiKeys {
			if key := kmsg.Key(api.ApiKey); key == kmsg.Produce || key == kmsg.Fetch || key == kmsg.DescribeTopicPartitions {
				got = append(got, fmt.Sprintf("%s %d-%d", key.Name(), api.MinVersion, api.MaxVersion))
			}
		}
		for _, f := range response.FinalizedFeatures {
			if f.Name == "metadata.version" || strings.HasPrefix(f.Name, "eligible") {
				got = append(got, fmt.Sprint(f.Name, " ", f.MaxVersionLevel))
			}
		}
		equal(t, version, strings.Join(got, ", "), want)
	}
	_, err := broker.New(broker.KafkaVersion("2.8"))
	wantError(t, err, "it offers 4.4, 4.0, 3.9, 3.6")
}

func TestOldClientsSpeakMessageSetsToKafka3(t *testing.T) {
	for name, versions := range map[string]*kversion.Versions{"format 0": kversion.V0_9_0(), "format 1": kversion.V0_10_2()} {
		t.Run(name, func(t *testing.T) {
			c := asKafka(t, "3.9")
			var want []string
			for i, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression()} {
				want = append(want, strings.Repeat(fmt.Sprint(i), 500))
				mustProduce(t, newClient(t, c, kgo.MaxVersions(versions), kgo.ProducerBatchCompression(codec), kgo.DisableIdempotentWrite()), want[i])
			}
			want = append(want, "from a new client")
			mustProduce(t, newClient(t, c), want[4])

			equal(t, "read by a new client", readAll(t, c, len(want)), want)
			old := newClient(t, c, kgo.MaxVersions(versions), kgo.ConsumeTopics("orders"), kgo.ConsumerGroup("old"))
			equal(t, "read by an old client", poll(t, old, len(want)), want)
			equal(t, "commit", old.CommitUncommittedOffsets(limited(t)), nil)
		})
	}
}

func TestWriteWaitingWhenTheISRFallsUnderTheMinimum(t *testing.T) {
	for version, want := range map[string]struct {
		error         *kerr.Error
		highWatermark int64
	}{"3.6": {kerr.NotEnoughReplicasAfterAppend, 1}, "3.9": {kerr.RequestTimedOut, 0}} {
		c := asKafka(t, version, "min.insync.replicas=2")
		c.Stall(2, 3)
		conn, request := dialRaw(t, c.Addrs()[0]), produceRequest(-1, "a")
		conn.write(request)
		c.WaitParked(limited(t), "produce", "orders", 0)
		c.Advance(30 * time.Second)
		equal(t, version+" error", conn.read(request).(*kmsg.ProduceResponse).Topics[0].Partitions[0].ErrorCode, want.error.Code)
		equal(t, version+" high watermark", c.Partition("orders", 0).HighWatermark, want.highWatermark)
	}
}

func TestMinISRIsCappedByTheReplicaCountOnlyAfterKafka36(t *testing.T) {
	for version, want := range map[string]int16{"3.6": kerr.NotEnoughReplicas.Code, "3.9": 0} {
		equal(t, version, dialRaw(t, asKafka(t, version, "replication=1", "min.insync.replicas=2").Addrs()[0]).produce(-1, "a"), want)
	}
}

func TestWithoutELRTheLastISRMemberLeadsEvenWithoutItsRecords(t *testing.T) {
	for version, want := range map[string]int{"4.4": 0, "4.0": 1, "3.9": 1} {
		c := asKafka(t, version, "min.insync.replicas=2")
		c.Run(limited(t), "produce orders value=a\nstop 2 3\npowerloss 1\nsettle\nstart all\nsettle")
		equal(t, version+" lost", c.Audit().Lost, want)
	}
}

func TestEveryReleaseObeysTheUncleanElectionSetting(t *testing.T) {
	for _, version := range []string{"4.4", "4.0", "3.9", "3.6"} {
		c := asKafka(t, version, "unclean.leader.election.enable=true")
		equal(t, "script", c.Run(limited(t), "stop 2 3\nstop 1\nstart 2\nsettle"), nil)
		equal(t, version+" leader", c.Partition("orders", 0).Leader, 2)
	}
}

func TestKafka44DropsTheMarkerOfALeaderlessPartition(t *testing.T) {
	for version, readable := range map[string]int{"4.4": 0, "4.0": 1, "3.9": 1, "3.6": 1} {
		equal(t, version, asKafka(t, version, "replicas=1").Run(limited(t), fmt.Sprintf(`
			produce orders transaction=billing count=2 rate=1/m background name=writer
			advance 1s
			stop 1
			end writer
			expect result commits=1
			start 1
			settle
			consume orders isolation=read_committed
			expect result fetched=%d`, readable)), nil)
	}
}

func TestKafka3RefusesACommitUnderMinISRAndOneAtVersionZero(t *testing.T) {
	c := broker.Start(t, broker.KafkaVersion("3.9"), broker.ManualClock(), broker.Set("min.insync.replicas=2"),
		broker.Topic("orders"), broker.Topic("__consumer_offsets", "partitions=1", "replicas=1,2,3"))
	conn := dialRaw(t, c.Addrs()[0])
	commit := func(version int16) int16 {
		request := kmsg.NewPtrOffsetCommitRequest()
		request.Version, request.Group = version, "g"
		request.Topics = []kmsg.OffsetCommitRequestTopic{{Topic: "orders", Partitions: []kmsg.OffsetCommitRequestTopicPartition{{}}}}
		return conn.roundTrip(request).(*kmsg.OffsetCommitResponse).Topics[0].Partitions[0].ErrorCode
	}
	equal(t, "v0", commit(0), kerr.UnsupportedVersion.Code)
	equal(t, "v1", commit(1), 0)
	c.Stop(2, 3)
	equal(t, "under min ISR", commit(8), kerr.CoordinatorNotAvailable.Code)
	equal(t, "log end", c.Partition("__consumer_offsets", 0).LogEnd, 1)
}

func TestOlderReleasesTakeSmallSegments(t *testing.T) {
	invalid := kerr.InvalidConfig.Code
	for _, want := range []struct {
		version, bytes string
		code           int16
	}{
		{"4.0", "14", 0}, {"3.9", "14", 0}, {"3.6", "14", 0}, {"3.6", "13", invalid},
		{"4.4", "1048575", invalid}, {"4.4", "1048576", 0},
	} {
		c, name := asKafka(t, want.version), want.bytes+" bytes on "+want.version
		conn := dialRaw(t, c.Addrs()[0])
		created := conn.roundTrip(&kmsg.CreateTopicsRequest{Version: 4, TimeoutMillis: 1000, Topics: []kmsg.CreateTopicsRequestTopic{{
			Topic: "small", NumPartitions: 1, ReplicationFactor: 1,
			Configs: []kmsg.CreateTopicsRequestTopicConfig{{Name: "segment.bytes", Value: &want.bytes}},
		}}}).(*kmsg.CreateTopicsResponse)
		equal(t, "creating with "+name, created.Topics[0].ErrorCode, want.code)
		altered := conn.roundTrip(&kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
			ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: "orders",
			Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "segment.bytes", Value: &want.bytes}},
		}}}).(*kmsg.IncrementalAlterConfigsResponse)
		equal(t, "altering to "+name, altered.Resources[0].ErrorCode, want.code)
	}
}
