package config

import (
	_ "embed"
	"slices"
	"strings"
)

// documentation has a line for each setting: its name, a space and what it means. It is searched when
// asked for, so that it costs nothing at start-up.
//
//go:embed documentation.txt
var documentation string

// Documentation says in one line what a setting means in Kafka, or returns "" for an unknown name.
func Documentation(name string) string {
	name = baseName(name)
	if _, rest, found := strings.Cut(documentation, "\n"+name+" "); found {
		line, _, _ := strings.Cut(rest, "\n")
		return line
	}
	if s := Groups.Find(name); s != nil && s.Inherits != "" {
		return Documentation(s.Inherits)
	}
	for _, s := range topicSettings {
		if slices.Contains(strings.Fields(s.Inherits), name) {
			return "Gives " + s.Name + " to topics that do not set it."
		}
	}
	return ""
}
