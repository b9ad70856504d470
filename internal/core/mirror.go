package core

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
func blank(t reflect.Type) entry {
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
	return entry{Value: pointer.Elem()}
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

// mirror builds a response with a blank result for each entry of the request.
func mirror(req kmsg.Request) kmsg.Response {
	root := mirrorEntry(rootOf(req), rootOf(req.ResponseKind()).Type())
	resp := root.Addr().Interface().(kmsg.Response)
	resp.SetVersion(req.GetVersion())
	return resp
}

func mirrorEntry(asked entry, t reflect.Type) entry {
	result := blank(t)
	if !asked.isRoot() {
		assign(result.field("User"), asked.field("Name"))
		for _, name := range identityFields {
			assign(result.field(name), asked.field(name))
		}
	}
	if asked.list == "Markers" { // the one list whose entries a producer id tells apart
		assign(result.field("ProducerID"), asked.field("ProducerID"))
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
func (e entry) answeredIn(name string) []entry {
	if own := entriesOf(name, e.field(name)); len(own) > 0 {
		return own
	}
	if name == "Dirs" {
		return []entry{e} // DescribeLogDirs asks for no directory, and at first had no other place for an error
	}
	var found []entry
	for _, other := range askedIn[name] {
		found = append(found, entriesOf(other, e.field(other))...)
	}
	for _, dir := range entriesOf("Dirs", e.field("Dirs")) {
		found = append(found, dir.answeredIn(name)...)
	}
	return found
}

// overlay returns a copy of served that also has the errors which only mirrored has, in their order.
func overlay(mirrored, served entry) entry {
	merged := served.clone()
	for name, list := range merged.lists() {
		if !holdsResults(list.Type()) {
			continue
		}
		all, unmatched := reflect.MakeSlice(list.Type(), 0, 0), entriesOf(name, list)
		for _, e := range entriesOf(name, mirrored.field(name)) {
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
func (e entry) sameAs(other entry) bool {
	if id := e.topicID(); id != (metadata.TopicID{}) && id == other.topicID() {
		return true
	}
	if e.field("Topic").IsValid() {
		return e.text("Topic") != "" && e.text("Topic") == other.text("Topic")
	}
	return !slices.ContainsFunc(identityFields, func(name string) bool {
		own := e.field(name)
		return own.IsValid() && !reflect.DeepEqual(own.Interface(), other.field(name).Interface())
	})
}

func (e entry) hasError() bool {
	own := e.field("ErrorCode")
	return own.IsValid() && !own.IsZero() || slices.ContainsFunc(e.children(), entry.hasError)
}

// fail turns a result into an error, and returns false if the entry has no room for one. It works
// in place, since those who watch the reply point into it.
func (e entry) fail(err *code.Error) bool {
	if !e.field("ErrorCode").IsValid() {
		return false
	}
	if topic, ok := e.Addr().Interface().(*kmsg.MetadataResponseTopic); ok {
		topic.Partitions = nil
	}
	for f, v := range blank(e.Type()).Fields() {
		identifies := !e.isRoot() && slices.Contains(identityFields, f.Name)
		if !identifies && !holdsResults(f.Type) && f.Name != "Version" && f.Name != "ThrottleMillis" {
			e.field(f.Name).Set(v)
		}
	}
	refusal, message := err.Wire()
	e.field("ErrorCode").SetInt(int64(refusal))
	assign(e.field("ErrorMessage"), reflect.ValueOf(message))
	return true
}
