package controller

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/metadata"
)

// Limits on partitions: Kafka's for one request, and ksim's for a cluster.
const (
	MaxPartitionsPerRequest = 10_000
	MaxPartitions           = 200_000
)

// TopicSpec describes a topic to create. -1 stands for the default, and is required beside an Assignment.
type TopicSpec struct {
	Name       string
	Partitions int32
	Factor     int16
	Assignment [][]int32 // replicas by partition
	Config     config.Values
}

// CreateTopic creates a topic, or with dryRun only returns what it would be.
func (c *Controller) CreateTopic(spec TopicSpec, dryRun bool) (*metadata.Topic, *code.Error) {
	if err := c.CheckNewName(spec.Name); err != nil {
		return nil, err
	}
	if err := c.CheckTopicConfig(spec.Config); err != nil {
		return nil, code.Errorf(code.InvalidConfig, "%v", err)
	}
	assignment, err := c.assign(spec)
	if err != nil {
		return nil, err
	}
	topic := metadata.Topic{Name: spec.Name, Config: spec.Config, Partitions: c.newPartitions(assignment)}
	binary.BigEndian.PutUint64(topic.ID[:], c.Random.Uint64()>>1) // so that its base64 form starts with no dash
	binary.BigEndian.PutUint64(topic.ID[8:], c.Random.Uint64())
	if !dryRun {
		c.foldedNames[fold(spec.Name)] = spec.Name
		c.partitions += len(assignment)
		c.topicsCreated++
		c.record(metadata.AddTopic{Topic: topic})
		c.commit()
	}
	return &topic, nil
}

func fold(name string) string { return strings.ReplaceAll(name, ".", "_") }

// CheckNewName says why no new topic can have this name.
func (c *Controller) CheckNewName(name string) *code.Error {
	if err := metadata.CheckTopicName(name); err != nil {
		return err
	}
	switch taken, ok := c.foldedNames[fold(name)]; {
	case name == "__cluster_metadata":
		return code.Errorf(code.InvalidRequest, "the name %s belongs to the controller's own log", name)
	case !ok:
		return nil
	case taken == name:
		return code.Errorf(code.TopicAlreadyExists, "topic %q already exists", name)
	default:
		return code.Errorf(code.InvalidTopicException, "%q collides with the topic %q, as '.' and '_' count as the same", name, taken)
	}
}

func (c *Controller) newPartitions(assignment [][]int32) []*metadata.Partition {
	partitions := make([]*metadata.Partition, len(assignment))
	for i, replicas := range assignment {
		inSync := slices.DeleteFunc(slices.Clone(replicas), func(id int32) bool { return !c.image.CanServe(id) })
		partitions[i] = &metadata.Partition{Replicas: replicas, ISR: inSync, Leader: inSync[0], LastLeader: metadata.NoBroker}
	}
	return partitions
}

// AddPartitions grows a topic to a number of partitions. With a nil assignment it places them itself.
func (c *Controller) AddPartitions(topic *metadata.Topic, total int32, assignment [][]int32, dryRun bool) (err *code.Error) {
	present, model := len(topic.Partitions), topic.Partitions[c.modelPartition(topic)].Replicas
	switch added := int(total) - present; {
	case added < 1:
		err = code.Errorf(code.InvalidPartitions, "the new partition count, %d, must be above the present %d", total, present)
	case assignment == nil:
		first := slices.IndexFunc(c.image.Brokers, func(b *metadata.Broker) bool { return b.ID == topic.Partitions[0].Replicas[0] })
		assignment, err = c.place(first+present, added, len(model))
	case len(assignment) != added:
		err = code.Errorf(code.InvalidReplicaAssignment, "%d new partitions need as many lists of replicas, not %d", added, len(assignment))
	default:
		err = c.checkAssignments(assignment, len(model))
	}
	if err != nil || dryRun {
		return err
	}
	c.partitions += len(assignment)
	c.changesWhenGrown[topic.ID] = changesTo(topic)
	for i, p := range c.newPartitions(assignment) {
		c.record(metadata.SetPartition{Topic: topic.Name, Index: int32(present + i), Partition: p})
	}
	c.commit()
	return nil
}

// modelPartition is the one whose replica count new partitions must have. Kafka takes the first that
// its hash table gives, which is the newest in the first slot. The table makes room for one more
// partition whenever one changes.
func (c *Controller) modelPartition(topic *metadata.Topic) int {
	room := len(topic.Partitions)
	if changesTo(topic) > c.changesWhenGrown[topic.ID] {
		room++
	}
	index := len(topic.Partitions) - 1
	for metadata.TableSlot(int32(index), room) != 0 {
		index--
	}
	return index
}

func changesTo(topic *metadata.Topic) (changes int) {
	for _, p := range topic.Partitions {
		changes += int(p.Epoch)
	}
	return changes
}

// DeleteTopic deletes an existing topic.
func (c *Controller) DeleteTopic(topic *metadata.Topic) {
	delete(c.changesWhenGrown, topic.ID)
	delete(c.foldedNames, fold(topic.Name))
	c.partitions -= len(topic.Partitions)
	c.record(metadata.RemoveTopic{Name: topic.Name, ID: topic.ID})
	c.commit()
}
