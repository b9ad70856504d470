package observe

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

// lineWidth is the length past which a value is spread over several lines.
const lineWidth = 200

// node is a value of a response: a leaf with a text, or a struct or list between brackets.
type node struct {
	field    string
	text     string
	brackets string
	children []node
}

// text writes a response down. It leaves out a field that has kmsg's default, so a missing list or
// string is null where the protocol allows that, and [] or "" is empty.
func (n *normaliser) text(response kmsg.Response) string {
	return n.numberIDs(n.tree("", reflect.ValueOf(response).Elem()).layout(""))
}

// tree converts a value, whose path is like "MetadataResponseTopic.TopicID".
func (n *normaliser) tree(path string, value reflect.Value) node {
	if value.Kind() == reflect.Pointer {
		value = value.Elem()
	}
	if !value.IsValid() {
		return node{text: "null"}
	}
	if text, replaced := n.replace(path, value.Interface()); replaced {
		return node{text: text}
	}
	switch v := value.Interface().(type) {
	case string:
		return node{text: n.quote(v)}
	case []byte:
		if strings.HasSuffix(path, ".RecordBatches") || path == "ShareFetchResponseTopicPartition.Records" {
			return n.tree("", reflect.ValueOf(decodeBatches(v)))
		}
		return node{text: n.quote(abridge(v))}
	case kmsg.Tags:
		var tags []string
		v.Each(func(key uint32, content []byte) { tags = append(tags, fmt.Sprintf("%d=%x", key, content)) })
		slices.Sort(tags)
		return node{text: fmt.Sprint(tags)}
	case int16:
		if strings.HasSuffix(path, "ErrorCode") {
			return node{text: code.Name(v)}
		}
	}
	switch value.Kind() {
	case reflect.Struct:
		return n.fields(value)
	case reflect.Slice:
		return n.list(path, value)
	}
	return node{text: fmt.Sprint(value.Interface())}
}

func (n *normaliser) fields(value reflect.Value) node {
	defaults := reflect.New(value.Type())
	if d, ok := defaults.Interface().(interface{ Default() }); ok {
		d.Default()
	}
	parent := node{brackets: "{}"}
	for i := range value.NumField() {
		name, field := value.Type().Field(i).Name, value.Field(i)
		isDefault := reflect.DeepEqual(field.Interface(), defaults.Elem().Field(i).Interface())
		path := value.Type().Name() + "." + name
		if name == "Version" || isDefault && !zeroIsID(path, field) {
			continue
		}
		child := n.tree(path, field)
		// A list that held only what belongs to other sessions reads as an empty one does.
		if child.brackets == "[]" && len(child.children) == 0 && field.Len() > 0 && !emptyShows[path] &&
			field.Type().Elem().Kind() == reflect.Struct {
			continue
		}
		child.field = name + ":"
		parent.children = append(parent.children, child)
	}
	return parent
}

func (n *normaliser) list(path string, value reflect.Value) node {
	parent := node{brackets: "[]"}
	for i := range value.Len() {
		if child := n.tree(path+"[]", value.Index(i)); !n.isForeign(path, child) {
			parent.children = append(parent.children, child)
		}
	}
	if isUnordered(path) {
		slices.SortStableFunc(parent.children, func(a, b node) int { return strings.Compare(n.sortKey(a), n.sortKey(b)) })
	}
	return parent
}

func (n *normaliser) quote(s string) string {
	return n.markUUIDs(strconv.Quote(strings.ReplaceAll(s, n.prefix, "$")))
}

func (t node) line() string {
	if t.brackets == "" {
		return t.field + t.text
	}
	parts := make([]string, len(t.children))
	for i, child := range t.children {
		parts[i] = child.line()
	}
	return t.field + t.brackets[:1] + strings.Join(parts, " ") + t.brackets[1:]
}

// width is the length of a line, with every id counting the same, since the raw ones vary.
func (t node) width() int { return len(markedID.ReplaceAllString(t.line(), "an-id")) }

func (t node) layout(indent string) string {
	if t.brackets == "" || t.width() <= lineWidth {
		return t.line()
	}
	if len(t.children) == 1 {
		return t.field + t.brackets[:1] + t.children[0].layout(indent) + t.brackets[1:]
	}
	var text strings.Builder
	text.WriteString(t.field + t.brackets[:1])
	for _, child := range t.children {
		text.WriteString("\n" + indent + " " + child.layout(indent+" "))
	}
	return text.String() + "\n" + indent + " " + t.brackets[1:]
}
