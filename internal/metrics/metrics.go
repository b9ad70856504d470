// Package metrics describes a cluster to Prometheus, under the names that the JMX exporter and
// kafka_exporter give to a real one.
package metrics

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
)

// ContentType is that of Text.
const ContentType = "text/plain; version=0.0.4; charset=utf-8"

// Text returns every metric in Prometheus' text format.
func Text(c *core.Cluster) string {
	var out strings.Builder
	brokers, answers := c.Leaderships(), map[int32]bool{}
	for _, b := range brokers {
		answers[b.Broker] = true
	}
	writeBrokers(&out, c, brokers)
	writePartitions(&out, c, answers)
	writeGroups(&out, c, answers)
	writeQuotas(&out, c, answers)
	writeRequests(&out, c)
	return out.String()
}

// sample is something that gauges describe, and its labels.
type sample[T any] struct {
	labels string
	of     T
}

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// labelled takes names and values in turn.
func labelled[T any](of T, pairs ...any) sample[T] {
	var labels []string
	for i := 0; i < len(pairs); i += 2 {
		value := fmt.Sprint(pairs[i+1])
		if !utf8.ValidString(value) { // it would fail the whole scrape
			value = strconv.Quote(value)
		}
		labels = append(labels, fmt.Sprintf(`%s="%s"`, pairs[i], labelEscaper.Replace(value)))
	}
	return sample[T]{"{" + strings.Join(labels, ",") + "}", of}
}

func gauge[T any, N int | int32 | int64](out *strings.Builder, name, help string, samples []sample[T],
	value func(T) N) {
	family(out, name, "gauge", help, samples, value)
}

func family[T any, N int | int32 | int64](out *strings.Builder, name, kind, help string, samples []sample[T],
	value func(T) N) {
	fmt.Fprintf(out, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
	for _, s := range samples {
		fmt.Fprintf(out, "%s%s %d\n", name, s.labels, value(s.of))
	}
}

func itself[N any](n N) N { return n }

func single(out *strings.Builder, name, help string, value int) {
	gauge(out, name, help, []sample[int]{{of: value}}, itself)
}

func writeBrokers(out *strings.Builder, c *core.Cluster, views []core.LeadershipView) {
	type view = core.LeadershipView
	var brokers []sample[view]
	for _, v := range views {
		brokers = append(brokers, labelled(v, "broker", v.Broker))
	}
	const manager = "kafka_server_replicamanager_"
	gauge(out, manager+"leadercount", "Partitions that the broker leads.", brokers, func(v view) int { return v.Leads })
	gauge(out, manager+"underreplicatedpartitions", "Partitions that it leads with a replica outside the ISR.", brokers,
		func(v view) int { return v.UnderReplicated })
	gauge(out, manager+"underminisrpartitioncount", "Partitions that it leads with an ISR below the minimum.", brokers,
		func(v view) int { return v.UnderMinISR })
	gauge(out, manager+"atminisrpartitioncount", "Partitions that it leads with an ISR at the minimum.", brokers,
		func(v view) int { return v.AtMinISR })

	fenced, registered := 0, c.Metadata().Brokers
	var listed []sample[int]
	for _, b := range registered {
		if b.Fenced {
			fenced++
		} else {
			listed = append(listed, labelled(1, "address", b.Endpoints[0], "id", b.ID))
		}
	}
	gauge(out, "kafka_broker_info", "1 for each broker that clients are told of.", listed, itself)
	single(out, "kafka_brokers", "Brokers that clients are told of.", len(registered)-fenced)
	active := 0
	if c.ControllerState() == "running" {
		active = 1
	}
	single(out, "kafka_controller_kafkacontroller_activecontrollercount",
		"1 unless the controller is down or paused.", active)
	single(out, "kafka_controller_kafkacontroller_activebrokercount", "Brokers that are registered and not fenced.",
		len(registered)-fenced)
	single(out, "kafka_controller_kafkacontroller_fencedbrokercount", "Brokers that are fenced.", fenced)
}

// writePartitions gives offsets only from a leader that answers. A dead one's are those of its last checkpoint.
func writePartitions(out *strings.Builder, c *core.Cluster, answers map[int32]bool) {
	type view = core.PartitionView
	var all, led, served []sample[view]
	var topics []sample[int]
	for _, topic := range c.Metadata().Topics() {
		topics = append(topics, labelled(len(topic.Partitions), "topic", topic.Name))
		for index := range topic.Partitions {
			p, _ := c.Partition(topic.Name, int32(index)) // it exists
			s := labelled(p, "partition", index, "topic", topic.Name)
			if all = append(all, s); p.Leader != metadata.NoBroker {
				led = append(led, s)
			}
			if answers[p.Leader] {
				served = append(served, s)
			}
		}
	}
	single(out, "kafka_controller_kafkacontroller_offlinepartitionscount", "Partitions without a leader.",
		len(all)-len(led))
	gauge(out, "kafka_topic_partitions", "Partitions of the topic.", topics, itself)
	const partition = "kafka_topic_partition_"
	gauge(out, partition+"replicas", "Replicas of the partition.", all, func(p view) int { return len(p.Replicas) })
	gauge(out, partition+"in_sync_replica", "Replicas in its ISR.", all, func(p view) int { return len(p.ISR) })
	gauge(out, partition+"under_replicated_partition", "1 if a replica is outside its ISR.", all, func(p view) int {
		return min(1, len(p.Replicas)-len(p.ISR))
	})
	gauge(out, partition+"leader", "The id of its leader.", led, func(p view) int32 { return p.Leader })
	gauge(out, partition+"leader_is_preferred", "1 if its first replica leads.", all, func(p view) int {
		if p.Leader == p.Replicas[0] {
			return 1
		}
		return 0
	})
	gauge(out, partition+"oldest_offset", "The start of its leader's log.", served,
		func(p view) int64 { return p.LogStart })
	gauge(out, partition+"current_offset", "Its leader's high watermark.", served,
		func(p view) int64 { return p.HighWatermark })
}

func writeGroups(out *strings.Builder, c *core.Cluster, answers map[int32]bool) {
	var members, commits, commitSums, lags, lagSums []sample[int64]
	var shares []core.GroupView
	for _, g := range c.Groups() {
		if g.IsShare {
			shares = append(shares, g)
			continue
		}
		members = append(members, labelled(int64(len(g.Members)), "consumergroup", g.Group))
		for _, o := range g.Offsets {
			if o.Committed < 0 {
				continue
			}
			commit := labelled(o.Committed, "consumergroup", g.Group, "partition", o.Partition, "topic", o.Topic)
			commits, commitSums = append(commits, commit), addTo(commitSums, o.Committed, g.Group, o.Topic)
			p, err := c.Partition(o.Topic, o.Partition)
			if err != nil || !answers[p.Leader] {
				continue
			}
			lag := p.HighWatermark - o.Committed
			lags = append(lags, sample[int64]{commit.labels, lag})
			lagSums = addTo(lagSums, lag, g.Group, o.Topic)
		}
	}
	gauge(out, "kafka_consumergroup_members", "Members of the group.", members, itself)
	gauge(out, "kafka_consumergroup_current_offset", "The offset that it has committed.", commits, itself)
	gauge(out, "kafka_consumergroup_current_offset_sum", "The sum of those offsets on the topic.", commitSums, itself)
	gauge(out, "kafka_consumergroup_lag", "The high watermark less that offset.", lags, itself)
	gauge(out, "kafka_consumergroup_lag_sum", "Its lag on all partitions of the topic.", lagSums, itself)
	if len(shares) > 0 {
		writeShareGroups(out, shares)
	}
}

// addTo adds to a group's sum for a topic, which is the last or a new one.
func addTo(sums []sample[int64], n int64, group, topic string) []sample[int64] {
	sum := labelled(n, "consumergroup", group, "topic", topic)
	if len(sums) == 0 || sums[len(sums)-1].labels != sum.labels {
		return append(sums, sum)
	}
	sums[len(sums)-1].of += n
	return sums
}

func writeShareGroups(out *strings.Builder, groups []core.GroupView) {
	var members, starts, lags []sample[int64]
	for _, g := range groups {
		members = append(members, labelled(int64(len(g.Members)), "sharegroup", g.Group))
		for _, o := range g.Offsets {
			if o.Committed >= 0 && o.Lag >= 0 {
				start := labelled(o.Committed, "partition", o.Partition, "sharegroup", g.Group, "topic", o.Topic)
				starts, lags = append(starts, start), append(lags, sample[int64]{start.labels, o.Lag})
			}
		}
	}
	gauge(out, "kafka_sharegroup_members", "Members of the share group.", members, itself)
	gauge(out, "kafka_sharegroup_start_offset", "The lowest offset that it is not done with.", starts, itself)
	gauge(out, "kafka_sharegroup_lag", "The offsets that it is not done with.", lags, itself)
}
