package metadata

import (
	"strconv"
	"testing"
)

func TestDeletedNamesAreBoundedAndStillCountAsChanges(t *testing.T) {
	m := NewImage()
	for i := range 2 * maxDeletedNames {
		name := strconv.Itoa(i)
		AddTopic{Topic{Name: name}}.Apply(m)
		before := m.Revision()
		RemoveTopic{Name: name}.Apply(m)
		if m.RevisionOf(name) <= before || m.RevisionOf("0") == 0 {
			t.Fatalf("a deletion is missed after that of topic %s", name)
		}
		if len(m.deletedAt) > maxDeletedNames {
			t.Fatalf("%d names are kept", len(m.deletedAt))
		}
	}
}
