package protocol

import (
	"reflect"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

// identityFields tell a client which entry of its request a result belongs to.
var identityFields = []string{
	"Topic", "TopicID", "Partition", "Group", "Key", "MemberID", "InstanceID",
	"ResourceType", "ResourceName", "TransactionalID", "User", "Feature", "Entity",
}

// askedIn names the lists of a request that a response answers in a list of another name.
var askedIn = map[string][]string{
	"Topics":            {"TopicNames"},
	"Groups":            {"GroupIDs"},
	"Coordinators":      {"CoordinatorKeys"},
	"TransactionStates": {"TransactionalIDs"},
	"Results":           {"Creations", "Filters", "Users", "Deletions", "Upsertions", "FeatureUpdates"},
}

// minusOneFields are -1 in Kafka's errors, though not all of them are by kmsg's defaults.
var minusOneFields = []string{
	"BaseOffset", "Offset", "EndOffset", "HighWatermark", "LowWatermark", "Leader", "LeaderID", "LeaderEpoch",
	"NodeID", "Port", "ControllerID", "ProducerID", "ProducerEpoch", "Generation",
}

func holdsResults(list reflect.Type) bool {
	return list.Kind() == reflect.Slice && hasField(list, "ErrorCode")
}

// blank returns an entry of a response that says nothing, in the way that Kafka does.
func (s *Shape) blank(t reflect.Type) Entry {
	pointer := reflect.New(t)
	pointer.Interface().(interface{ Default() }).Default()
	for f, v := range pointer.Elem().Fields() {
		switch {
		case v.Kind() == reflect.Slice:
			v.Set(reflect.MakeSlice(f.Type, 0, 0))
		case v.CanInt() && slices.Contains(minusOneFields, f.Name):
			v.SetInt(-1)
		case f.Name == "Metadata":
			assign(v, reflect.ValueOf(""))
		}
	}
	return Entry{Value: pointer.Elem(), shape: s}
}

// assign copies between fields that may differ in being nullable, or in the name of their type.
func assign(to, from reflect.Value) {
	switch from = reflect.Indirect(from); {
	case !to.IsValid() || !from.IsValid():
	case to.Kind() == reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		assign(to.Elem(), from)
	case from.CanConvert(to.Type()):
		to.Set(from.Convert(to.Type()))
	case to.Kind() == reflect.Slice:
		to.Set(reflect.MakeSlice(to.Type(), from.Len(), from.Len()))
		for i := range from.Len() {
			assign(to.Index(i), from.Index(i))
		}
	}
}

// Mirror builds a response with a blank result for each entry of the request.
func (s *Shape) Mirror(req kmsg.Request) kmsg.Response {
	root := mirrorEntry(s.Root(req), s.Root(req.ResponseKind()).Type())
	resp := root.Addr().Interface().(kmsg.Response)
	resp.SetVersion(req.GetVersion())
	return resp
}

func mirrorEntry(asked Entry, t reflect.Type) Entry {
	result := asked.shape.blank(t)
	if !asked.IsRoot() {
		assign(result.Field("User"), asked.Field("Name"))
		for _, name := range asked.shape.identity() {
			assign(result.Field(name), asked.Field(name))
		}
	}
	if asked.list == "Markers" { // the one list whose entries a producer id tells apart
		assign(result.Field("ProducerID"), asked.Field("ProducerID"))
	}
	for name, list := range result.lists() {
		if holdsResults(list.Type()) {
			for _, child := range asked.answeredIn(name) {
				list.Set(reflect.Append(list, mirrorEntry(child, list.Type().Elem()).Value))
			}
		}
	}
	return result
}

// answeredIn returns the entries of a request that get a result in the named list of its response.
func (e Entry) answeredIn(name string) []Entry {
	if own := e.entriesOf(name); len(own) > 0 {
		return own
	}
	if name == "Dirs" {
		return []Entry{e} // DescribeLogDirs asks for no directory, and at first had no other place for an error
	}
	var found []Entry
	for _, other := range askedIn[name] {
		found = append(found, e.entriesOf(other)...)
	}
	for _, dir := range e.entriesOf("Dirs") {
		found = append(found, dir.answeredIn(name)...)
	}
	return found
}

// overlay returns a copy of served that also has the errors which only mirrored has, in their order.
func overlay(mirrored, served Entry) Entry {
	merged := served.clone()
	for name, list := range merged.lists() {
		if !holdsResults(list.Type()) {
			continue
		}
		all, unmatched := reflect.MakeSlice(list.Type(), 0, 0), merged.entriesOf(name)
		for _, e := range mirrored.entriesOf(name) {
			if i := slices.IndexFunc(unmatched, e.sameAs); i >= 0 {
				e = overlay(e, unmatched[i])
				unmatched = slices.Delete(unmatched, i, i+1)
			} else if !e.hasError() {
				continue
			}
			all = reflect.Append(all, e.Value)
		}
		for _, e := range unmatched {
			all = reflect.Append(all, e.Value)
		}
		list.Set(all)
	}
	return merged
}

// sameAs compares the identity of two results. A topic may be known by its name, its id or both.
func (e Entry) sameAs(other Entry) bool {
	if id := e.TopicID(); id != (metadata.TopicID{}) && id == other.TopicID() {
		return true
	}
	if e.Field("Topic").IsValid() {
		return e.Text("Topic") != "" && e.Text("Topic") == other.Text("Topic")
	}
	return !slices.ContainsFunc(e.shape.identity(), func(name string) bool {
		own := e.Field(name)
		return own.IsValid() && !reflect.DeepEqual(own.Interface(), other.Field(name).Interface())
	})
}

func (e Entry) hasError() bool {
	return e.Code() != code.None || slices.ContainsFunc(e.Children(), Entry.hasError)
}

// Fail turns a result into an error, and returns false if the entry has no room for one. It works
// in place, since those who watch the reply point into it.
func (e Entry) Fail(err *code.Error) bool {
	if !e.Field("ErrorCode").IsValid() {
		return false
	}
	if topic, ok := e.Addr().Interface().(*kmsg.MetadataResponseTopic); ok {
		topic.Partitions = nil
	}
	for f, v := range e.shape.blank(e.Type()).Fields() {
		identifies := !e.IsRoot() && slices.Contains(e.shape.identity(), f.Name)
		if !identifies && !holdsResults(f.Type) && f.Name != "Version" && f.Name != "ThrottleMillis" {
			e.Field(f.Name).Set(v)
		}
	}
	refusal, message := err.Wire()
	e.Field("ErrorCode").SetInt(int64(refusal))
	assign(e.Field("ErrorMessage"), reflect.ValueOf(message))
	return true
}

// identity adds the names that a shape declares to identityFields.
func (s *Shape) identity() []string { return slices.Concat(identityFields, s.Group, s.TransactionalID) }
