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
	// OutOfTurn leaves later topics where they would be without this one.
	OutOfTurn bool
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
	topic.ID = c.newTopicID()
	if !dryRun {
		c.index.add(&topic)
		if !spec.OutOfTurn {
			c.durable.TopicsCreated++
		}
		c.record(metadata.AddTopic{Topic: topic})
		c.commit()
	}
	return &topic, nil
}

// newTopicID draws until the id is free, since a restored controller may be given the seed of an earlier one.
func (c *Controller) newTopicID() (id metadata.TopicID) {
	for {
		binary.BigEndian.PutUint64(id[:], c.Random.Uint64()>>1) // so that its base64 form starts with no dash
		binary.BigEndian.PutUint64(id[8:], c.Random.Uint64())
		if c.Image().TopicByID(id) == nil {
			return id
		}
	}
}

// topicIndex saves walks through all topics. It follows from the image alone.
type topicIndex struct {
	partitions int // in all topics
	// foldedNames finds a topic by its name with every dot read as an underscore.
	foldedNames map[string]string
}

func (x *topicIndex) add(topic *metadata.Topic) {
	x.foldedNames[fold(topic.Name)] = topic.Name
	x.partitions += len(topic.Partitions)
}

func (x *topicIndex) remove(topic *metadata.Topic) {
	delete(x.foldedNames, fold(topic.Name))
	x.partitions -= len(topic.Partitions)
}

func fold(name string) string { return strings.ReplaceAll(name, ".", "_") }

// CheckNewName says why no new topic can have this name.
func (c *Controller) CheckNewName(name string) *code.Error {
	if err := metadata.CheckTopicName(name); err != nil {
		return err
	}
	switch taken, ok := c.index.foldedNames[fold(name)]; {
	case name == "__cluster_metadata":
		return code.Errorf(code.InvalidRequest, "the name %s belongs to the controller's own log", name)
	case !ok:
		return nil
	case taken == name:
		return code.Errorf(code.TopicAlreadyExists, "topic %q already exists", name)
	default:
		return code.Errorf(code.InvalidTopicException,
			"%q collides with the topic %q, as '.' and '_' count as the same", name, taken)
	}
}

func (c *Controller) newPartitions(assignment [][]int32) []*metadata.Partition {
	partitions := make([]*metadata.Partition, len(assignment))
	for i, replicas := range assignment {
		inSync := slices.DeleteFunc(slices.Clone(replicas), func(id int32) bool { return !c.Image().CanServe(id) })
		partitions[i] = &metadata.Partition{
			Replicas: replicas, ISR: inSync, Leader: inSync[0], LastLeader: metadata.NoBroker,
			LeaderEpoch: c.FirstLeaderEpoch,
		}
	}
	return partitions
}

// UnusedLeaderEpoch returns one above that of every partition.
func (c *Controller) UnusedLeaderEpoch() int32 {
	highest := c.FirstLeaderEpoch
	for _, topic := range c.Image().Topics() {
		for _, p := range topic.Partitions {
			highest = max(highest, p.LeaderEpoch)
		}
	}
	return highest + 1
}

// AddPartitions grows a topic to a number of partitions, each with as many replicas as partition 0 has.
// With a nil assignment it places them itself.
func (c *Controller) AddPartitions(
	topic *metadata.Topic, total int32, assignment [][]int32, dryRun bool,
) (err *code.Error) {
	present, model := len(topic.Partitions), topic.Partitions[0].Replicas
	switch added := int(total) - present; {
	case added < 1:
		err = code.Errorf(code.InvalidPartitions, "the new partition count, %d, must be above the present %d",
			total, present)
	case assignment == nil:
		first := slices.IndexFunc(c.Image().Brokers, func(b *metadata.Broker) bool {
			return b.ID == topic.Partitions[0].Replicas[0]
		})
		assignment, err = c.place(first+present, added, len(model))
	case len(assignment) != added:
		err = code.Errorf(code.InvalidReplicaAssignment, "%d new partitions need as many lists of replicas, not %d",
			added, len(assignment))
	default:
		err = c.checkAssignments(assignment, len(model))
	}
	if err != nil || dryRun {
		return err
	}
	c.index.partitions += len(assignment)
	for i, p := range c.newPartitions(assignment) {
		c.record(metadata.SetPartition{Topic: topic.Name, Index: int32(present + i), Partition: p})
	}
	c.commit()
	return nil
}

// DeleteTopic deletes an existing topic.
func (c *Controller) DeleteTopic(topic *metadata.Topic) {
	c.index.remove(topic)
	c.record(metadata.RemoveTopic{Name: topic.Name, ID: topic.ID})
	c.commit()
}
