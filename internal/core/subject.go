package core

import (
	"reflect"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/metadata"
)

const noPartition = -1

// subject is what an entry is about, together with the entries above it.
type subject struct {
	group, topic string
	// inTopic holds also where topic is empty because its id is unknown.
	inTopic   bool
	partition int32
}

// subjectOf adds what an entry of the request or of its response names to the subject above it.
func (r *Request) subjectOf(e entry, s subject) subject {
	group, topic := e.text("Group"), e.text("Topic")
	if find, ok := r.Body.(*kmsg.FindCoordinatorRequest); ok && find.CoordinatorType == 0 {
		group = e.text("CoordinatorKey") + e.text("Key")
	}
	if kind := e.field("ResourceType"); kind.CanInt() && kind.Int() == int64(kmsg.ConfigResourceTypeTopic) {
		topic = e.text("ResourceName")
	}
	if group != "" {
		s.group = group
	}
	if id := e.topicID(); topic != "" || id != (metadata.TopicID{}) {
		s.topic, s.inTopic = r.topicName(topic, id), true
	}
	if index := e.field("Partition"); index.CanInt() {
		s.partition = int32(index.Int())
	}
	return s
}

func (r *Request) topicName(name string, id metadata.TopicID) string {
	for _, image := range []*metadata.Image{r.conn.proc.image, r.conn.proc.cluster.Metadata()} {
		if topic := image.TopicByID(id); name == "" && topic != nil {
			return topic.Name
		}
	}
	return name
}

func (r *Request) rootSubject() subject {
	return r.subjectOf(rootOf(r.Body), subject{partition: noPartition})
}

// subjects lists what the request asks about, whether it spells that out or not.
func (r *Request) subjects() (all []subject) {
	switch req := r.Body.(type) {
	case *kmsg.FetchRequest:
		return r.fetchSubjects(req)
	case *kmsg.MetadataRequest:
		if req.Topics == nil || req.Version == 0 && len(req.Topics) == 0 {
			for _, topic := range r.conn.proc.image.Topics() {
				all = append(all, subject{topic: topic.Name, inTopic: true, partition: noPartition})
			}
			return all
		}
	}
	var walk func(entry, subject)
	walk = func(e entry, s subject) {
		children := e.children()
		if len(children) == 0 {
			all = append(all, s)
		}
		for _, child := range children {
			walk(child, r.subjectOf(child, s))
		}
	}
	walk(rootOf(r.Body), r.rootSubject())
	return all
}

// fetchSubjects includes the partitions that the request leaves to its session.
func (r *Request) fetchSubjects(req *kmsg.FetchRequest) (all []subject) {
	scratch := &fetchSession{usesIDs: req.Version >= 13, byName: map[partitionRef]*fetchedPartition{}}
	if kept := r.conn.proc.fetchSessions[req.SessionID]; kept != nil && req.SessionEpoch > 0 {
		for _, fp := range kept.partitions {
			own := *fp
			scratch.partitions, scratch.byName[fp.partitionRef] = append(scratch.partitions, &own), &own
		}
	}
	scratch.update(req)
	scratch.forget(req)
	for _, fp := range scratch.partitions {
		all = append(all, r.fetchedSubject(fp))
	}
	return all
}

func (r *Request) fetchedSubject(fp *fetchedPartition) subject {
	return subject{topic: r.topicName(fp.topic, fp.topicID), inTopic: true, partition: fp.index}
}

// without returns a copy of an entry that lacks what is refused, and whether anything is left.
func (r *Request) without(v verdict, e entry, s subject) (rest entry, left bool) {
	rest, left = e.clone(), len(e.children()) == 0
	for name, list := range rest.lists() {
		kept := reflect.MakeSlice(list.Type(), 0, list.Len())
		for _, child := range entriesOf(name, list) {
			if part, stays := r.without(v, child, r.subjectOf(child, s)); stays {
				kept, left = reflect.Append(kept, part.Value), true
			}
		}
		if !list.IsNil() { // null often means all
			list.Set(kept)
		}
	}
	return rest, left && v(e, s) == nil
}
