package core

import (
	"iter"
	"reflect"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

// Requests and responses are trees of entries: groups hold topics, and topics hold partitions. kmsg
// names their fields alike in every API, so one walk by reflection serves them all.

const noPartition = -1

// subject is what an entry is about, together with the entries above it.
type subject struct {
	group, topic string
	// inTopic holds also where topic is empty because its id is unknown.
	inTopic   bool
	partition int32
}

// target is the subjects that a fault aims at.
type target struct {
	group, topic string
	partitions   []int32
	topicsOnly   bool
}

func (t target) everything() bool { return t.covers(subject{partition: noPartition}) }

func (t target) covers(s subject) bool {
	return (t.group == "" || t.group == s.group) && (t.topic == "" || t.topic == s.topic) &&
		(len(t.partitions) == 0 || slices.Contains(t.partitions, s.partition)) && (s.inTopic || !t.topicsOnly)
}

func (t target) refusing(err *code.Error) verdict {
	return func(_ entry, s subject) *code.Error {
		if t.covers(s) {
			return err
		}
		return nil
	}
}

// entry is a message, or an element of one of its lists.
type entry struct {
	reflect.Value
	list string
}

func rootOf(message any) entry { return entry{Value: reflect.ValueOf(message).Elem()} }

func (e entry) isRoot() bool { return e.list == "" }

// bareLists hold plain names or numbers. Each stands for the field that a struct would have.
var bareLists = map[string]string{
	"Groups": "Group", "CoordinatorKeys": "Key", "TopicNames": "Topic", "Partitions": "Partition", "TransactionalIDs": "TransactionalID",
}

// field returns the zero Value if the entry has no such field.
func (e entry) field(name string) reflect.Value {
	switch {
	case e.Kind() == reflect.Struct:
		return e.FieldByName(name)
	case bareLists[e.list] == name:
		return e.Value
	}
	return reflect.Value{}
}

func (e entry) text(name string) string {
	if v := reflect.Indirect(e.field(name)); v.Kind() == reflect.String {
		return v.String()
	}
	return ""
}

func (e entry) topicID() (id metadata.TopicID) {
	if v := e.field("TopicID"); v.IsValid() {
		id = v.Interface().([16]byte)
	}
	return id
}

// lists yields the fields that hold further entries, with their names.
func (e entry) lists() iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		if e.Kind() != reflect.Struct {
			return
		}
		for f, v := range e.Fields() {
			isList := v.Kind() == reflect.Slice && (f.Type.Elem().Kind() == reflect.Struct || bareLists[f.Name] != "")
			if isList && f.Name != "ForgottenTopics" && !yield(f.Name, v) {
				return
			}
		}
	}
}

func entriesOf(name string, list reflect.Value) []entry {
	var entries []entry
	for i := 0; list.Kind() == reflect.Slice && i < list.Len(); i++ {
		entries = append(entries, entry{list.Index(i), name})
	}
	return entries
}

func (e entry) children() (all []entry) {
	for name, list := range e.lists() {
		all = append(all, entriesOf(name, list)...)
	}
	return all
}

func (e entry) clone() entry {
	v := reflect.New(e.Type()).Elem()
	v.Set(e.Value)
	return entry{v, e.list}
}

// hasField reports whether a struct, or the elements of a list, have one of the fields at any depth.
func hasField(t reflect.Type, names ...string) bool {
	if t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return false
	}
	for f := range t.Fields() {
		if slices.Contains(names, f.Name) || f.Type.Kind() == reflect.Slice && hasField(f.Type, names...) {
			return true
		}
	}
	return false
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
	scratch := &fetchSession{usesIDs: req.Version >= 13, byName: map[fetchedName]*fetchedPartition{}}
	if kept := r.conn.proc.fetchSessions[req.SessionID]; kept != nil && req.SessionEpoch > 0 {
		for _, fp := range kept.partitions {
			own := *fp
			scratch.partitions, scratch.byName[fp.fetchedName] = append(scratch.partitions, &own), &own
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
