package core

import (
	"cmp"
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
	// base are those of a broker that has none of its own, and static the same over the defaults of the oldest release.
	base, static config.Values
	// releases holds those that single brokers start as. The others start as kafka.
	releases      map[int32]*release.Release
	kafka, oldest *release.Release
}

func newStartSettings(options *Options) (s startSettings, err error) {
	if s.kafka, err = release.Find(options.KafkaVersion); err != nil {
		return s, err
	}
	if s.given, err = splitSettings(options.Settings); err != nil {
		return s, err
	}
	if _, ok := s.given[metadata.NoBroker][config.ReleaseOption]; ok {
		return s, fmt.Errorf("as a setting, %s is for one broker, as in 2:%[1]s=3.9", config.ReleaseOption)
	}
	s.oldest = s.kafka
	for _, id := range sortedKeys(s.given) {
		if last := options.FirstBroker() + int32(options.Brokers) - 1; id > last {
			return s, fmt.Errorf("the setting %d:%s is for broker %[1]d, but the last broker is %[3]d",
				id, s.given[id].Names()[0], last)
		} else if id == 0 && !options.FromZero {
			return s, fmt.Errorf("in the setting \"0:%s\", \"0\" is not a broker id", s.given[id].Names()[0])
		}
		if version, ok := s.given[id][config.ReleaseOption]; ok {
			delete(s.given[id], config.ReleaseOption)
			s.setRelease(id, version)
		}
	}
	s.base = config.Static(s.given[metadata.NoBroker], options.Brokers)
	s.static = overDefaults(s.oldest, s.base)
	return s, nil
}

func (s *startSettings) setRelease(id int32, version string) {
	kafka, _ := release.Find(version) // splitSettings has checked it
	if s.releases == nil {
		s.releases = map[int32]*release.Release{}
	}
	if s.releases[id] = kafka; kafka.Before(s.oldest) {
		s.oldest = kafka
	}
}

func (s startSettings) releaseOf(id int32) *release.Release { return cmp.Or(s.releases[id], s.kafka) }

func overDefaults(kafka *release.Release, values config.Values) config.Values {
	if kafka.Defaults == nil {
		return values
	}
	return merged(kafka.Defaults, values)
}

// of returns the settings of one broker as a release, and those among them that the user chose.
func (s startSettings) of(id int32, kafka *release.Release) (static, given config.Values) {
	if static = s.static; kafka != s.oldest {
		static = overDefaults(kafka, s.base)
	}
	forAll, own := s.given[metadata.NoBroker], s.given[id]
	if len(own) == 0 {
		return static, forAll
	}
	return merged(static, own), merged(forAll, own)
}

// splitSettings checks broker settings and sorts them by whom they are for; NoBroker stands for all.
func splitSettings(settings config.Values) (map[int32]config.Values, error) {
	split := map[int32]config.Values{}
	for _, key := range settings.Names() {
		id, name := metadata.NoBroker, key
		if prefix, rest, ok := strings.Cut(key, ":"); ok {
			n, err := strconv.ParseInt(prefix, 10, 32)
			if err != nil || n < 0 {
				return nil, fmt.Errorf("in the setting %q, %q is not a broker id", key, prefix)
			}
			id, name = int32(n), rest
		}
		if err := release.CheckStartSetting(name, settings[key]); err != nil {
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
