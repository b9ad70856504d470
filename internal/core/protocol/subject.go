package protocol

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/metadata"
)

// NoPartition is the Partition of a subject that is about none.
const NoPartition = -1

// Subject is what an entry is about, together with the entries above it.
type Subject struct {
	Group, Topic string
	// InTopic holds also where Topic is empty because its id is unknown.
	InTopic   bool
	Partition int32
}

// TopicNames returns a name or, if that is empty, the one that an id stands for.
type TopicNames func(name string, id metadata.TopicID) string

// Reader finds the subjects in a request and in responses to it.
type Reader struct {
	Shape     *Shape
	Request   kmsg.Request
	TopicName TopicNames
}

// subjectOf adds what an entry names to the subject above it.
func (r Reader) subjectOf(e Entry, s Subject) Subject {
	if only := r.Shape.Only; only != nil && !only(r.Request, e) {
		return s
	}
	if group, _ := e.Name(r.Shape.Group); group != "" {
		s.Group = group
	}
	topic, _ := e.Name(r.Shape.Topic)
	if id := e.TopicID(); topic != "" || id != (metadata.TopicID{}) {
		s.Topic, s.InTopic = r.TopicName(topic, id), true
	}
	if index := e.named(r.Shape.Partition); index.CanInt() {
		s.Partition = int32(index.Int())
	}
	return s
}

// Root returns the entry of the whole request, and its subject.
func (r Reader) Root() (Entry, Subject) {
	root := r.Shape.Root(r.Request)
	return root, r.subjectOf(root, Subject{Partition: NoPartition})
}

// Subjects lists what the request spells out.
func (r Reader) Subjects() []Subject {
	root, s := r.Root()
	return r.appendSubjects(nil, root, s)
}

func (r Reader) appendSubjects(all []Subject, e Entry, s Subject) []Subject {
	before := len(all)
	for name, list := range e.lists() {
		for i := range list.Len() {
			child := Entry{list.Index(i), name, e.shape}
			all = r.appendSubjects(all, child, r.subjectOf(child, s))
		}
	}
	if len(all) == before {
		all = append(all, s)
	}
	return all
}
