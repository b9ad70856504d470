package frontend

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/release"
	"github.com/ksim/ksim/internal/suggest"
)

// Table holds the descriptors by key. An API that is not served has nil.
type Table [kmsg.MaxKey + 1]*API

// NewTable panics for a descriptor that is incomplete, so that no API is ever served unchecked.
func NewTable(lists ...[]*API) *Table {
	var t Table
	for _, a := range slices.Concat(lists...) {
		if err := a.checkComplete(); err != nil {
			panic(fmt.Sprintf("the descriptor of %s: %v", a.Key.Name(), err))
		}
		t[a.Key] = a
	}
	return &t
}

// Versions returns the versions at which a release accepts an API, if ksim serves it as that release.
func (t *Table) Versions(kafka *release.Release, key int16) (versions release.Range, served bool) {
	switch {
	case t[key] == nil:
		return versions, false
	case kafka.APIs == nil:
		return *t[key].Versions, true
	}
	versions, served = kafka.APIs[key]
	return versions, served
}

// Offered is Versions within the cap that the user has set on a cluster, if any.
func (t *Table) Offered(n *node.Node, key int16) (versions release.Range, served bool) {
	versions, served = t.Versions(n.Kafka, key)
	if !served || n.Env.MaxVersion == nil {
		return versions, served
	}
	highest, known := n.Env.MaxVersion(key)
	if key == kmsg.ApiVersions.Int16() { // it is how clients find out
		highest, known = max(highest, 0), true
	}
	versions.Max = min(versions.Max, highest)
	return versions, known && versions.Min <= versions.Max
}

// checkOffered is CheckServed within that cap.
func (t *Table) checkOffered(n *node.Node, key, version int16) error {
	if err := t.CheckServed(n.Kafka, key, version); err != nil || n.Env.MaxVersion == nil {
		return err
	}
	if versions, served := t.Offered(n, key); (!served || version > versions.Max) && key != kmsg.ApiVersions.Int16() {
		return fmt.Errorf("MaxVersions rules out version %d of %s", version, kmsg.NameForKey(key))
	}
	return nil
}

// CheckServed returns an error that names a request which no broker would understand. ApiVersions passes at any
// version, as it is how clients find out.
func (t *Table) CheckServed(kafka *release.Release, key, version int16) error {
	if key < 0 || key > kmsg.MaxKey || t[key] == nil && kmsg.RequestForKey(key) == nil {
		return fmt.Errorf("there is no Kafka API with key %d", key)
	}
	switch versions, served := t.Versions(kafka, key); {
	case t[key] == nil:
		return fmt.Errorf("ksim does not serve the API %s (key %d)", kmsg.NameForKey(key), key)
	case !served:
		//nolint:staticcheck // a proper noun
		return fmt.Errorf("Kafka %s has no API %s (key %d)", kafka.Name, kmsg.NameForKey(key), key)
	case (version < versions.Min || version > versions.Max) && key != kmsg.ApiVersions.Int16():
		return fmt.Errorf("as Kafka %s, ksim serves %s at versions %d to %d, not %d",
			kafka.Name, kmsg.NameForKey(key), versions.Min, versions.Max, version)
	}
	return nil
}

var wordStart = regexp.MustCompile(`([a-z]|^SASL|SCRAM)([A-Z])`)

// stepName spells an API as steps do, such as offset-commit.
func stepName(key kmsg.Key) string {
	return strings.ToLower(wordStart.ReplaceAllString(key.Name(), "$1-$2"))
}

// Find returns an API that is written as offset-commit, OffsetCommit or OFFSET_COMMIT.
func (t *Table) Find(name string) (*API, error) {
	bare := strings.NewReplacer("-", "", "_", "").Replace(name)
	if strings.EqualFold(bare, "AlterPartitionReassignments") {
		bare = kmsg.AlterPartitionAssignments.Name() // the one API that kmsg calls something else
	}
	var served []string
	for i, a := range t {
		key := kmsg.Key(i)
		named := kmsg.RequestForKey(key.Int16()) != nil && strings.EqualFold(bare, key.Name())
		switch {
		case named && a == nil:
			return nil, fmt.Errorf("ksim does not serve the API %s, so no client sends it", key.Name())
		case named:
			return a, nil
		case a != nil:
			served = append(served, stepName(key))
		}
	}
	if name == "" {
		return nil, errors.New("inject needs an API, such as produce")
	}
	return nil, fmt.Errorf("there is no API %.200q%s", name, suggest.Hint(name, served))
}
