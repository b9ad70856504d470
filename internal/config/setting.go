// Package config knows Kafka's broker and topic settings: their names, types, defaults and bounds,
// and which value applies when several levels give one.
package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/suggest"
)

// Type is a setting's type, numbered as in DescribeConfigs.
type Type int8

// The types of settings.
const (
	Boolean Type = iota + 1
	String
	Int
	Short
	Long
	Double
	List
	Class
	Password
)

// Setting describes one setting.
type Setting struct {
	Name      string
	Type      Type
	Default   string
	NoDefault bool // the default is null

	Min, Max     string // bounds of a number; empty for none
	Choices      string // allowed values, separated by spaces; for a number, those allowed outside its bounds
	AnyCase      bool
	NonEmpty     bool
	ReplicaPairs bool // a list of PARTITION:BROKER, or *

	Hidden   bool   // accepted, but not described unless set
	Plugin   bool   // the authorizer's, which reads it at start; to the admin APIs it is an unknown name
	Dynamic  bool   // a broker setting that can change while the broker runs
	Inherits string // for a topic or group setting, the broker settings that stand in for it, strongest first

	parents []*Setting // those that Inherits names
}

// Values holds settings as text, by name. Once shared, it is not modified.
type Values map[string]string

// Names returns the names in sorted order.
func (v Values) Names() []string {
	if len(v) == 0 { // as for most clusters and topics, whose start this spares three allocations
		return nil
	}
	return slices.Sorted(maps.Keys(v))
}

// Catalog is the settings of one kind of resource.
type Catalog struct {
	kind     string
	settings []Setting
	index    map[string]int // positions in settings
}

func newCatalog(kind string, settings []Setting) *Catalog {
	c := &Catalog{kind, settings, make(map[string]int, len(settings))}
	for i := range settings {
		c.index[settings[i].Name] = i
	}
	return c
}

// inherit links the settings to those of a catalog of brokers that stand in for them.
func (c *Catalog) inherit(from *Catalog) *Catalog {
	for i := range c.settings {
		s := &c.settings[i]
		s.parents = nil
		for name := range strings.FieldsSeq(s.Inherits) {
			if parent := from.Find(name); parent != nil {
				s.parents = append(s.parents, parent)
			}
		}
	}
	return c
}

// The catalogs.
var (
	Brokers       = newCatalog("broker", brokerSettings)
	Topics        = newCatalog("topic", topicSettings).inherit(Brokers)
	Groups        = newCatalog("group", groupSettings).inherit(Brokers)
	ClientMetrics = newCatalog("client metrics", clientMetricsSettings)
	Loggers       = newCatalog("logger", loggerSettings)
)

// All returns the settings, sorted by name.
func (c *Catalog) All() []Setting { return c.settings }

// Find returns the named setting, or nil.
func (c *Catalog) Find(name string) *Setting {
	i, found := c.index[name]
	if !found {
		return nil
	}
	return &c.settings[i]
}

// Changes says how the catalog of an older release differs.
type Changes struct {
	Minimums Values // other lower bounds
	Lacks    []string
	Has      []Setting
}

// With returns the catalog after the changes.
func (c *Catalog) With(changes Changes) *Catalog {
	if len(changes.Minimums)+len(changes.Lacks)+len(changes.Has) == 0 {
		return c
	}
	settings := slices.DeleteFunc(slices.Concat(c.settings, changes.Has), func(s Setting) bool {
		return slices.Contains(changes.Lacks, s.Name)
	})
	slices.SortFunc(settings, func(a, b Setting) int { return strings.Compare(a.Name, b.Name) })
	changed := newCatalog(c.kind, settings).inherit(Brokers)
	for name, least := range changes.Minimums {
		mustFind(changed, name).Min = least
	}
	return changed
}

// Check returns an error for the first unknown name or invalid value, naming the nearest valid one.
func (c *Catalog) Check(values Values) error {
	for _, name := range values.Names() {
		setting := c.Find(name)
		if c == Brokers {
			setting = c.Find(baseName(name))
		}
		if setting == nil {
			return fmt.Errorf("unknown %s setting %q%s", c.kind, name, suggest.Offer(c.nearest(name)))
		}
		if c.kind == Topics.kind && len(values[name]) > longestValue {
			return fmt.Errorf("the value of %s is longer than %d bytes", name, longestValue)
		}
		if _, err := setting.Normalize(values[name]); err != nil {
			return err
		}
	}
	if c.kind == Topics.kind && len(values) > 0 {
		return checkTogether(Levels{Topic: values})
	}
	return nil
}

// checkTogether refuses topic settings that are valid only when taken one by one.
func checkTogether(l Levels) error {
	if least, most := l.TopicValue("min.compaction.lag.ms").Int(),
		l.TopicValue("max.compaction.lag.ms").Int(); least > most {
		return fmt.Errorf("min.compaction.lag.ms is %d, and must not exceed max.compaction.lag.ms, which is %d", least, most)
	}
	if l.TopicValue("remote.storage.enable").Bool() {
		return errors.New("remote.storage.enable must be false: ksim has no tiered storage")
	}
	return nil
}

// nearest prefers the same setting's name at the other level, which is the usual mix-up.
func (c *Catalog) nearest(name string) string {
	for _, s := range topicSettings {
		inherits := strings.Fields(s.Inherits)
		if c == Brokers && s.Name == name && len(inherits) > 0 {
			return inherits[0]
		}
		if c.kind == Topics.kind && slices.Contains(inherits, name) {
			return s.Name
		}
	}
	names := make([]string, len(c.settings))
	for i, s := range c.settings {
		// A client's own settings lack the protocol that a group's begin with.
		if _, rest, _ := strings.Cut(s.Name, "."); c.kind == Groups.kind && rest == name {
			return s.Name
		}
		names[i] = s.Name
	}
	base := baseName(name)
	if near := suggest.Nearest(base, names); near != "" {
		return strings.TrimSuffix(name, base) + near
	}
	return ""
}

// HasSeveralNames reports whether more than one broker setting can stand in for a topic setting.
func (s *Setting) HasSeveralNames() bool { return strings.Contains(s.Inherits, " ") }
