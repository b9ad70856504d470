package config

import (
	"strconv"
	"strings"
	"time"
)

// Source tells where a value comes from, numbered as in DescribeConfigs.
type Source int8

// The sources of values.
const (
	FromTopic         Source = 1
	FromBroker        Source = 2
	FromCluster       Source = 3
	FromStatic        Source = 4
	FromDefault       Source = 5
	FromLogger        Source = 6
	FromClientMetrics Source = 7
	FromGroup         Source = 8
)

// Levels holds the values that were set at each level. All of them have passed Catalog.Check.
type Levels struct {
	Topic   Values // the topic's own, or the group's
	Broker  Values // set for one broker while it runs
	Cluster Values // set for all brokers while they run
	Static  Values // given at start
}

// Entry is one level's value for a setting.
type Entry struct {
	Name   string
	Value  string
	Source Source
}

// brokerEntries yields the values that stand for a broker setting, strongest first.
func (l Levels) brokerEntries(s *Setting, yield func(Entry) bool) bool {
	for i, values := range [...]Values{l.Broker, l.Cluster, l.Static} {
		if value, ok := values[s.Name]; ok && !yield(Entry{s.Name, value, FromBroker + Source(i)}) {
			return false
		}
	}
	return s.NoDefault || yield(Entry{s.Name, s.Default, FromDefault})
}

// TopicEntries yields the values that stand for a topic setting, strongest first.
func (l Levels) TopicEntries(s *Setting, yield func(Entry) bool) {
	if value, ok := l.Topic[s.Name]; ok && !yield(Entry{s.Name, value, FromTopic}) {
		return
	}
	for _, parent := range s.parents {
		if !l.brokerEntries(parent, yield) {
			return
		}
	}
}

// TopicValue returns the value in force for a topic setting.
func (l Levels) TopicValue(name string) Value { return l.Value(mustFind(Topics, name)) }

// Value returns the value in force for a setting of any catalog but that of brokers.
func (l Levels) Value(s *Setting) Value {
	value := s.Default
	l.TopicEntries(s, func(e Entry) bool {
		value = inMillis(e)
		return false
	})
	return Value(strings.TrimSpace(value))
}

// BrokerValue returns the value in force for a broker setting, or "" for null.
func (l Levels) BrokerValue(name string) Value {
	var value string
	l.brokerEntries(mustFind(Brokers, name), func(e Entry) bool {
		value = e.Value
		return false
	})
	return Value(strings.TrimSpace(value))
}

func mustFind(c *Catalog, name string) *Setting {
	s := c.Find(name)
	if s == nil {
		panic("ksim reads the " + c.kind + " setting " + name + ", which is not in the catalog")
	}
	return s
}

// inMillis converts the broker settings that give a topic's duration in larger units.
func inMillis(e Entry) string {
	unit := time.Hour
	if strings.HasSuffix(e.Name, ".minutes") {
		unit = time.Minute
	} else if !strings.HasSuffix(e.Name, ".hours") {
		return e.Value
	}
	return strconv.FormatInt(max(-1, Value(strings.TrimSpace(e.Value)).Int()*unit.Milliseconds()), 10)
}

// LogDirs returns a broker's log directories.
func (l Levels) LogDirs() []string {
	if dirs := l.BrokerValue("log.dirs").List(); len(dirs) > 0 {
		return dirs
	}
	return l.BrokerValue("log.dir").List()
}
