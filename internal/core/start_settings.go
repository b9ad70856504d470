package core

import (
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/release"
)

// startSettings are the broker settings with which a cluster starts.
type startSettings struct {
	// given holds those that the user chose, by broker; NoBroker stands for all.
	given map[int32]config.Values
	// static are those of a broker that has none of its own.
	static config.Values
}

func newStartSettings(options *Options, kafka *release.Release) (s startSettings, err error) {
	if s.given, err = splitSettings(options.Settings); err != nil {
		return s, err
	}
	for _, id := range sortedKeys(s.given) {
		if int(id) > options.Brokers {
			return s, fmt.Errorf("the setting %d:%s is for broker %[1]d, but the last broker is %[3]d",
				id, s.given[id].Names()[0], options.Brokers)
		}
	}
	s.static = config.Static(s.given[metadata.NoBroker], options.Brokers)
	if kafka.Defaults != nil {
		s.static = merged(kafka.Defaults, s.static)
	}
	return s, nil
}

// of returns the settings of one broker, and those among them that the user chose.
func (s startSettings) of(id int32) (static, given config.Values) {
	forAll, own := s.given[metadata.NoBroker], s.given[id]
	if len(own) == 0 {
		return s.static, forAll
	}
	return merged(s.static, own), merged(forAll, own)
}

// splitSettings checks broker settings and sorts them by whom they are for; NoBroker stands for all.
func splitSettings(settings config.Values) (map[int32]config.Values, error) {
	split := map[int32]config.Values{}
	for _, key := range settings.Names() {
		id, name := metadata.NoBroker, key
		if prefix, rest, ok := strings.Cut(key, ":"); ok {
			n, err := strconv.ParseInt(prefix, 10, 32)
			if err != nil || n < 1 {
				return nil, fmt.Errorf("in the setting %q, %q is not a broker id", key, prefix)
			}
			id, name = int32(n), rest
		}
		if err := config.Brokers.Check(config.Values{name: settings[key]}); err != nil {
			return nil, err
		}
		if split[id] == nil {
			split[id] = config.Values{}
		}
		split[id][name] = settings[key]
	}
	return split, nil
}

func merged(base, over config.Values) config.Values {
	values := make(config.Values, len(base)+len(over))
	maps.Copy(values, base)
	maps.Copy(values, over)
	return values
}
