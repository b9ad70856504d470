package controller

import (
	"slices"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

// RecreateTopic deletes a topic and creates it again, on the replicas that any reassignment aims
// at. A topic that could not be created is not deleted.
func (c *Controller) RecreateTopic(topic *metadata.Topic) *code.Error {
	spec := TopicSpec{Name: topic.Name, Partitions: -1, Factor: -1, Config: topic.Config}
	for _, p := range topic.Partitions {
		target := slices.DeleteFunc(slices.Clone(p.Replicas), func(id int32) bool {
			return slices.Contains(p.Removing, id)
		})
		spec.Assignment = append(spec.Assignment, target)
	}
	c.index.partitions -= len(topic.Partitions) // its own will make room
	_, err := c.assign(spec)
	c.index.partitions += len(topic.Partitions)
	if err != nil {
		return err
	}
	c.DeleteTopic(topic)
	_, err = c.CreateTopic(spec, false)
	return err
}
