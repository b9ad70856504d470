package config

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// Op is a way to change a setting, numbered as in IncrementalAlterConfigs.
type Op int8

// The operations. Append and Subtract work on lists.
const (
	Set Op = iota
	Delete
	Append
	Subtract
)

// longestValue is what fits in a string of the protocol.
const longestValue = math.MaxInt16

// Edit is a change to one setting.
type Edit struct {
	Name  string
	Op    Op
	Value string
}

// Edit returns a changed copy of values. It does not check the result.
func (c *Catalog) Edit(values Values, edits []Edit) (Values, error) {
	edited := Values{}
	maps.Copy(edited, values)
	for _, e := range edits {
		switch s := c.Find(e.Name); {
		case len(e.Value) > longestValue || e.Op == Append && len(edited[e.Name])+len(e.Value) >= longestValue:
			return nil, fmt.Errorf("the value of %s would be longer than %d bytes", e.Name, longestValue)
		case e.Op == Set:
			edited[e.Name] = e.Value
		case e.Op == Delete:
			delete(edited, e.Name)
		case s == nil || s.Type != List || c.kind != Topics.kind && c != Brokers:
			return nil, fmt.Errorf("only lists of topics' and brokers' settings can be appended to or subtracted from, and the %s setting %s is not one", c.kind, e.Name)
		default:
			list, ok := edited[e.Name]
			if !ok {
				list = s.Default
			}
			edited[e.Name] = e.onList(list)
		}
	}
	return edited, nil
}

// onList compares items as they are spelt, spaces included.
func (e Edit) onList(list string) string {
	items := strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
	for given := range strings.SplitSeq(strings.TrimRight(e.Value, ","), ",") {
		switch i := slices.Index(items, given); {
		case e.Op == Append && i < 0:
			items = append(items, given)
		case e.Op == Subtract && i >= 0:
			items = slices.Delete(items, i, i+1)
		}
	}
	return strings.Join(items, ",")
}
