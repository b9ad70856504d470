package inspect

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/chaos"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// Survey describes the cluster to package chaos, as seen from one of the users' partitions, which
// choice picks. It reuses the scene's memory.
func Survey(c *core.Cluster, choice int, scene *chaos.Scene) {
	*scene = chaos.Scene{Brokers: scene.Brokers[:0], Faulty: len(c.Faults()) > 0, Clients: clientsOf{c}, Logs: logsOf{c}}
	scene.Controller, scene.Features = c.ControllerState(), c.Metadata()
	c.EachBroker(func(id int32, state, release string, diskFailed bool) {
		scene.Brokers = append(scene.Brokers, chaos.Broker{ID: id, State: state, DiskFailed: diskFailed, Release: release})
	})
	isInternal := func(t *metadata.Topic) bool { return metadata.IsInternal(t.Name) }
	topics := c.Metadata().Topics()
	if slices.ContainsFunc(topics, isInternal) {
		topics = slices.DeleteFunc(slices.Clone(topics), isInternal)
	}
	if len(topics) == 0 {
		return
	}
	topic := topics[choice%len(topics)]
	scene.Topic, scene.Partition = topic.Name, choice/len(topics)%len(topic.Partitions)
	p := topic.Partitions[scene.Partition]
	scene.Leader, scene.Replicas, scene.ISR = p.Leader, p.Replicas, p.ISR
	scene.Reassigning = len(p.Adding)+len(p.Removing) > 0
}

type logsOf struct{ cluster *core.Cluster }

func (of logsOf) Batch(topic string, partition int, broker int32, depth int) (int64, bool) {
	_, batches, _ := of.cluster.Replica(topic, int32(partition), broker) // one that is no replica has none
	if len(batches) <= depth {
		return 0, false
	}
	b := batches[len(batches)-1-depth]
	return b.Last, b.Count() > 0
}

type clientsOf struct{ cluster *core.Cluster }

func (of clientsOf) Used(api kmsg.Key) bool { return of.cluster.Requests().Used(api) }

func (of clientsOf) Groups() (groups []chaos.Group) {
	for _, g := range of.cluster.Groups() {
		if home, live := of.cluster.LiveGroupHome(g.Group); live {
			group := chaos.Group{Name: grammar.Word(g.Group).String(), Home: of.home(metadata.OffsetsTopic, home)}
			group.IsShare = g.IsShare
			for _, m := range g.Members {
				group.Members = append(group.Members, grammar.Word(m.ID).String())
			}
			groups = append(groups, group)
		}
	}
	return groups
}

func (of clientsOf) TxnHomes() []chaos.Home {
	return of.movable(metadata.TransactionsTopic, of.cluster.TxnHomes())
}

func (of clientsOf) ShareHomes() []chaos.Home {
	var indexes []int32
	for _, g := range of.cluster.Groups() {
		for i := 0; g.IsShare && i < len(g.Offsets); i++ {
			if index, err := of.cluster.ShareHome(g.Group, g.Offsets[i].Topic, g.Offsets[i].Partition); err == nil {
				indexes = append(indexes, index)
			}
		}
	}
	return of.movable(metadata.ShareStateTopic, indexes)
}

func (of clientsOf) movable(topic string, indexes []int32) (homes []chaos.Home) {
	for _, index := range indexes {
		if home := of.home(topic, index); len(home.Successors) > 0 {
			homes = append(homes, home)
		}
	}
	return homes
}

func (of clientsOf) home(topic string, index int32) chaos.Home {
	image := of.cluster.Metadata()
	p := image.Topic(topic).Partition(index)
	unfit := func(id int32) bool { return id == p.Leader || !image.CanServe(id) }
	successors := slices.DeleteFunc(slices.Clone(p.ISR), unfit)
	return chaos.Home{Partition: fmt.Sprintf("%s/%d", topic, index), Successors: successors}
}
