package failures

import (
	"errors"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const adminTimeoutMillis = 30_000

// topic has a list of replicas for each partition.
type topic struct {
	name     string
	replicas [][]int32
	settings []string
}

// administer sends a request for the controller through a broker that reaches it.
func administer[R kmsg.Response](l *lab, request kmsg.Request) R {
	response, err := call[R](l.target, l.brokers.where(health.connected)[0], request)
	l.check(err)
	return response
}

// create returns when every replica is at work, so that no fault meets a follower that has yet to fetch.
func (l *lab) create(topics ...topic) {
	request := &kmsg.CreateTopicsRequest{Version: 7, TimeoutMillis: adminTimeoutMillis}
	for _, t := range topics {
		wanted := kmsg.CreateTopicsRequestTopic{Topic: t.name, NumPartitions: -1, ReplicationFactor: -1}
		for i, replicas := range t.replicas {
			p := partition{t.name, int32(i)}
			l.partitions, l.replicas[p] = append(l.partitions, p), replicas
			wanted.ReplicaAssignment = append(wanted.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: p.index, Replicas: replicas})
		}
		for _, setting := range t.settings {
			name, value, _ := strings.Cut(setting, "=")
			wanted.Configs = append(wanted.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
		}
		request.Topics = append(request.Topics, wanted)
	}
	for _, t := range administer[*kmsg.CreateTopicsResponse](l, request).Topics {
		l.check(kerr.ErrorForCode(t.ErrorCode))
	}
	if !l.until(settleLimit, l.allAtWork) {
		l.check(errors.New("a new partition lacks its leader or a replica"))
	}
	l.settle(time.Now())
}

// allAtWork asks the replicas themselves, as a broker lists a partition in Metadata before it has made its log.
func (l *lab) allAtWork() bool {
	for _, p := range l.partitions {
		for i, id := range l.replicas[p] {
			asker := int32(debuggerID)
			if i == 0 {
				asker = consumerID // whom only a leader answers
			}
			if _, refusal := l.listOffsetAs(asker, p, id, -1); refusal != 0 {
				return false
			}
		}
	}
	return true
}

// configure changes a setting of all brokers.
func (l *lab) configure(setting string) {
	name, value, _ := strings.Cut(setting, "=")
	resource := kmsg.IncrementalAlterConfigsRequestResource{
		ResourceType: kmsg.ConfigResourceTypeBroker,
		Configs:      []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: name, Value: &value}},
	}
	request := &kmsg.IncrementalAlterConfigsRequest{Version: 1, Resources: []kmsg.IncrementalAlterConfigsRequestResource{resource}}
	l.check(kerr.ErrorForCode(administer[*kmsg.IncrementalAlterConfigsResponse](l, request).Resources[0].ErrorCode))
}

func (l *lab) elect(unclean bool, partitions []partition) answers {
	request := &kmsg.ElectLeadersRequest{Version: 2, TimeoutMillis: adminTimeoutMillis}
	if unclean {
		request.ElectionType = 1
	}
	for _, group := range byTopic(partitions) {
		wanted := kmsg.ElectLeadersRequestTopic{Topic: group[0].topic}
		for _, p := range group {
			wanted.Partitions = append(wanted.Partitions, p.index)
		}
		request.Topics = append(request.Topics, wanted)
	}
	got := answers{}
	for _, t := range administer[*kmsg.ElectLeadersResponse](l, request).Topics {
		for _, p := range t.Partitions {
			got[partition{t.Topic, p.Partition}] = answer{refusal: p.ErrorCode, offset: -1}
		}
	}
	return got
}

func byTopic(partitions []partition) (groups [][]partition) {
	for i, p := range partitions {
		if i == 0 || p.topic != partitions[i-1].topic {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], p)
	}
	return groups
}
