package standalone

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/magiconair/properties"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/suggest"
	"github.com/ksim/ksim/internal/textfile"
)

// LoadProperties reads a server.properties, and lists the keys in it that have no effect. A real
// file also has keys of plug-ins and older releases, so an unknown key is an error only if it looks
// like a slip of the hand, or like no setting at all.
func LoadProperties(path string) (values config.Values, idle []string, err error) {
	text, err := textfile.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	return parseProperties(path, text)
}

// keyPattern keeps a file of another kind from loading as settings without effect.
var keyPattern = regexp.MustCompile(`^(port|acks|retries|[\w-]+(\.[\w-]+)+)$`)

func parseProperties(path, text string) (values config.Values, idle []string, err error) {
	file, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes([]byte(text))
	if err != nil && strings.Contains(err.Error(), "unicode") {
		err = fmt.Errorf(`%w; \u starts an escape, so write a Windows path with / or \\`, err)
	}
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
		ignored := config.IsIdle(key, value)
		if config.Brokers.Find(key) == nil && config.ListenerOf(key) == "" {
			ignored = config.Topics.Find(key) != nil || keyPattern.MatchString(key) && !suggest.IsSlip(key, known)
		}
		if ignored {
			idle = append(idle, key)
			continue
		}
		if err := cmp.Or(config.Brokers.Check(config.Values{key: value}), checkText(key, value)); err != nil {
			return nil, nil, fmt.Errorf("%s:%d: %w", path, lineOf(text, key), err)
		}
		values[key] = strings.TrimSpace(value)
	}
	return values, idle, nil
}

func checkText(key, value string) error {
	if strings.ContainsRune(value, utf8.RuneError) {
		return fmt.Errorf("the value of %s is not UTF-8 text; save the file as UTF-8", key)
	}
	return grammar.CheckLength(value)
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
