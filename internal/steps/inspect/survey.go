package inspect

import (
	"slices"

	"github.com/ksim/ksim/internal/chaos"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
)

// Survey describes the cluster to package chaos, as seen from one of the users' partitions, which
// choice picks. It reuses the scene's memory.
func Survey(c *core.Cluster, choice int, scene *chaos.Scene) {
	*scene = chaos.Scene{Brokers: scene.Brokers[:0], Faulty: len(c.Faults()) > 0}
	c.EachBroker(func(id int32, state string, diskFailed bool) {
		scene.Brokers = append(scene.Brokers, chaos.Broker{ID: id, State: state, DiskFailed: diskFailed})
	})
	isInternal := func(t *metadata.Topic) bool { return metadata.IsInternal(t.Name) }
	topics := slices.DeleteFunc(slices.Clone(c.Metadata().Topics()), isInternal)
	if len(topics) == 0 {
		return
	}
	topic := topics[choice%len(topics)]
	scene.Topic, scene.Partition = topic.Name, choice/len(topics)%len(topic.Partitions)
	p := topic.Partitions[scene.Partition]
	scene.Leader, scene.Replicas, scene.ISR = p.Leader, p.Replicas, p.ISR
	scene.Reassigning = len(p.Adding)+len(p.Removing) > 0
}
