package broker

import (
	"maps"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// Partitions is the option of [Topic] for the number of partitions.
func Partitions(n int) string { return topicOption("partitions", n) }

// Replication is the option of [Topic] for the number of each partition's replicas.
func Replication(n int) string { return topicOption("replication", n) }

// Replicas is the option of [Topic] that puts every partition on these brokers. The first leads.
func Replicas(brokers ...int32) string { return topicOption("replicas", steps.IDList(brokers)) }

func topicOption(key string, value any) string { return key + "=" + grammar.Option(key, value).Value }

// Topics is [Topic] for several that have the same options.
func Topics(names []string, options ...string) Option {
	return Option{func(s *settings) error {
		for _, name := range names {
			if err := Topic(name, options...).apply(s); err != nil {
				return err
			}
		}
		return nil
	}}
}

// TopicInfo describes a topic as the controller knows it.
type TopicInfo struct {
	Name       string
	ID         [16]byte
	Partitions []Partition
	// Settings are those that were given to the topic itself.
	Settings map[string]string
}

// Topic describes a topic.
func (c *Cluster) Topic(name string) TopicInfo {
	return view(c, func(cluster *core.Cluster) (TopicInfo, error) { return topicInfo(cluster, name) })
}

// Topics describes every topic but the coordinators' own, in order of name.
func (c *Cluster) Topics() []TopicInfo {
	return view(c, func(cluster *core.Cluster) (topics []TopicInfo, _ error) {
		for _, t := range cluster.Metadata().Topics() {
			if !metadata.IsInternal(t.Name) {
				info, _ := topicInfo(cluster, t.Name) // it exists
				topics = append(topics, info)
			}
		}
		return topics, nil
	})
}

func topicInfo(cluster *core.Cluster, name string) (TopicInfo, error) {
	partitions, err := cluster.PartitionsOf(name)
	if err != nil {
		return TopicInfo{}, err
	}
	t := cluster.Metadata().Topic(name)
	info := TopicInfo{Name: name, ID: t.ID, Settings: map[string]string{}}
	maps.Copy(info.Settings, t.Config)
	for _, p := range partitions {
		info.Partitions = append(info.Partitions, partitionOf(p))
	}
	return info, nil
}

// DeleteTopic deletes a topic.
func (c *Cluster) DeleteTopic(name string) error { return c.do("delete-topic", grammar.Word(name)) }

// ShuffleLeaders gives each partition of some topics another leader, drawn from its ISR. Without topics it takes all
// but the coordinators' own.
func (c *Cluster) ShuffleLeaders(topics ...string) error {
	words := make([]grammar.Token, len(topics))
	for i, name := range topics {
		words[i] = grammar.Word(name)
	}
	return c.do("shuffle-leaders", words...)
}
