package standalone

import (
	"fmt"
	"slices"
	"strings"

	"github.com/magiconair/properties"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/suggest"
	"github.com/ksim/ksim/internal/textfile"
)

// LoadProperties reads a server.properties, and lists the keys in it that have no effect. A real
// file also has keys of plug-ins and older releases, so an unknown key is an error only if it looks
// like a slip of the hand.
func LoadProperties(path string) (values config.Values, idle []string, err error) {
	text, err := textfile.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	file, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes([]byte(text))
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	var known []string
	for _, s := range config.Brokers.All() {
		known = append(known, s.Name)
	}
	values = config.Values{}
	for _, key := range file.Keys() {
		value, _ := file.Get(key)
		setting := config.Brokers.Find(key)
		if setting == nil && !suggest.IsSlip(key, known) && config.Topics.Find(key) == nil && strings.Contains(key, ".") || setting != nil && !config.HasEffect(key) {
			idle = append(idle, key)
			continue
		}
		if err := config.Brokers.Check(config.Values{key: value}); err != nil {
			return nil, nil, fmt.Errorf("%s:%d: %w", path, lineOf(text, key), err)
		}
		values[key] = strings.TrimSpace(value)
	}
	return values, idle, nil
}

// lineOf returns the number of the last line that sets a key, as that is the one that counts.
func lineOf(text, key string) int {
	for i, line := range slices.Backward(strings.Split(text, "\n")) {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(line), key); ok && (rest == "" || strings.ContainsAny(rest[:1], "=: \t")) {
			return i + 1
		}
	}
	return 1
}
