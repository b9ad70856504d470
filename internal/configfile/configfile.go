// Package configfile reads broker settings as people have them: a server.properties, the list that a broker logs, and
// the variables of Kafka's container images.
package configfile

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/suggest"
	"github.com/ksim/ksim/internal/textfile"
)

// source is the kind of text that an entry comes from, which decides what an unknown key means.
type source int

const (
	fromProperties source = iota
	fromLog
	fromVariable
)

type entry struct {
	key, value string
	// place is a file and line, or a variable's name.
	place  string
	source source
}

// Entries are settings as they were written. Of those with one key, the last counts.
type Entries []entry

func (all Entries) get(key string) string {
	for _, e := range slices.Backward(all) {
		if e.key == key {
			return e.value
		}
	}
	return ""
}

// ReadFile reads a file of any of the three kinds.
func ReadFile(path string) (Entries, error) {
	text, err := textfile.ReadFile(path)
	switch {
	case err != nil:
		return nil, err
	case isLog(text):
		return parseLog(path, text)
	case isEnvFile(text):
		return parseEnvFile(path, text)
	}
	return parseProperties(path, text)
}

// Settings are entries that were checked.
type Settings struct {
	Values config.Values
	// Idle lists the keys that have no effect.
	Idle    []string
	Notices []string
}

// Check sorts out the entries that have an effect, and refuses invalid ones.
func (all Entries) Check() (Settings, error) {
	s, last := Settings{Values: config.Values{}}, map[string]int{}
	for i, e := range all {
		last[e.key] = i
	}
	var known []string
	for _, setting := range config.Brokers.All() {
		known = append(known, setting.Name)
	}
	for i, e := range all.resolved() {
		if last[e.key] != i || strings.HasPrefix(e.key, "config.providers") { // the values tell of one that is not read
			continue
		}
		if err := s.add(e, known); err != nil {
			return s, fmt.Errorf("%s: %w", e.place, err)
		}
	}
	return s, nil
}

// keyPattern keeps a file of another kind from loading as settings without effect.
var keyPattern = regexp.MustCompile(`^(port|acks|retries|[\w-]+(\.[\w-]+)+)$`)

// errNoSetting quotes nothing, since the line may be the rest of a password or a private key.
var errNoSetting = errors.New(`the line is no broker setting; if it goes on from the line before, end that with \`)

// add expects keys of plug-ins and older releases. So an unknown key of a server.properties is an error only if it
// looks like a slip of the hand, or like no setting at all. A variable never is, as a Compose file must start.
func (s *Settings) add(e entry, known []string) error {
	idle := config.IsIdle(e.key, e.value)
	if config.Brokers.Find(e.key) == nil && config.ListenerOf(e.key) == "" {
		slip := config.Topics.Find(e.key) == nil && e.source != fromLog && suggest.IsSlip(e.key, known)
		idle = e.source != fromProperties || config.Topics.Find(e.key) != nil || keyPattern.MatchString(e.key) && !slip
		if idle && slip {
			s.Notices = append(s.Notices, fmt.Sprintf("%s: Kafka has no setting %s, and ignores it too%s",
				e.place, e.key, suggest.Hint(e.key, known)))
			return nil
		}
		if !idle && !slip {
			return errNoSetting
		}
	}
	if idle {
		s.Idle = append(s.Idle, e.key)
		return nil
	}
	err := cmp.Or(config.Brokers.Check(config.Values{e.key: e.value}), checkText(e))
	if left := placeholder.FindString(e.value); left != "" {
		if config.BrokerSetting(e.key).IsSecret() {
			left = "a ${...} in " + e.key
		}
		why := grammar.Shorten(left) + " has no value; ksim takes such values only from variables that are set"
		if err != nil {
			return fmt.Errorf("%w: %s", err, why)
		}
		s.Notices = append(s.Notices, e.place+": "+why)
	}
	s.Values[e.key] = strings.TrimSpace(e.value)
	return err
}

func checkText(e entry) error {
	if strings.ContainsRune(e.value, utf8.RuneError) {
		return fmt.Errorf("the value of %s is not UTF-8 text; save the file as UTF-8", e.key)
	}
	return grammar.CheckLength(e.value)
}

var placeholder = regexp.MustCompile(`\$\{[^{}]+\}`)

// resolved replaces ${env:NAME}, under any name that the entries give that provider. As in Kafka, a placeholder
// without a value stays as it is.
func (all Entries) resolved() Entries {
	providers := []string{"env"}
	for _, name := range config.SplitList(all.get("config.providers")) {
		if strings.HasSuffix(strings.TrimSpace(all.get("config.providers."+name+".class")), ".EnvVarConfigProvider") {
			providers = append(providers, name)
		}
	}
	all = slices.Clone(all)
	for i := range all {
		all[i].value = placeholder.ReplaceAllStringFunc(all[i].value, func(written string) string {
			provider, name, _ := strings.Cut(written[2:len(written)-1], ":")
			if value, set := os.LookupEnv(strings.TrimPrefix(name, ":")); set && slices.Contains(providers, provider) {
				return value
			}
			return written
		})
	}
	return all
}

func placeOf(path string, line int) string { return fmt.Sprintf("%s:%d", path, line) }
