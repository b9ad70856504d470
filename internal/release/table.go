package release

import (
	"slices"

	"github.com/ksim/ksim/internal/config"
)

// before4 holds the defaults that Kafka 4.0 changed.
var before4 = map[string]string{"log.message.timestamp.after.max.ms": "9223372036854775807", "node.id": "-1"}

// smallSegments is the bound on segment.bytes before it became 1 MiB.
var smallSegments = map[string]string{"segment.bytes": "14"}

// The topic settings that came after 4.0 and after 3.6, and those that 4.0 dropped. The last have no effect in ksim.
var (
	after40 = []string{"errors.deadletterqueue.group.enable", "max.decompressed.message.bytes", "remote.copy.lag.bytes", "remote.copy.lag.ms"}
	after36 = slices.Concat(after40, []string{
		"compression.gzip.level", "compression.lz4.level", "compression.zstd.level", "remote.log.copy.disable", "remote.log.delete.on.disable",
	})
	droppedIn4 = []config.Setting{
		{Name: "message.downconversion.enable", Type: config.Boolean, Default: "true", Inherits: "log.message.downconversion.enable"},
		{Name: "message.format.version", Type: config.String, Default: "3.0-IV1", Inherits: "log.message.format.version"},
		{Name: "message.timestamp.difference.max.ms", Type: config.Long, Default: "9223372036854775807", Min: "0", Inherits: "log.message.timestamp.difference.max.ms"},
	}
)

// releases is every way in which the releases that ksim offers differ, newest first. The API ranges
// and features are what 4.0.2, 3.9.1 and 3.6.2 advertise, but that 4.0 lists Produce from v0 and takes it from v3.
// Keys 71 and 72 are answered, and advertised only with a reporter.
var releases = []*Release{
	{
		Name:   "4.4",
		Topics: config.Topics,
		Features: []Feature{
			{Name: ELRFeature, Max: 1, Level: 1},
			{Name: ShareFeature, Max: 2, Level: 2},
			{Name: KRaftFeature, Max: 1},
			{Name: GroupFeature, Max: 1, Level: 1},
			{Name: MetadataVersion, Min: 7, Max: 33, Level: 33},
			{Name: StreamsFeature, Max: 1, Level: 1},
			{Name: TransactionFeature, Max: 2, Level: 2},
		},
	},
	{
		Name:      "4.0",
		Defaults:  map[string]string{"group.consumer.assignment.interval.ms": "0"},
		Topics:    config.Topics.With(config.Changes{Minimums: smallSegments, Lacks: after40}),
		Behaviour: only40(),
		GroupSettings: []string{
			"consumer.heartbeat.interval.ms", "consumer.session.timeout.ms", "share.auto.offset.reset",
			"share.heartbeat.interval.ms", "share.record.lock.duration.ms", "share.session.timeout.ms",
		},
		Features: []Feature{
			{Name: ELRFeature, Max: 1},
			{Name: KRaftFeature, Max: 1},
			{Name: GroupFeature, Max: 1, Level: 1},
			{Name: MetadataVersion, Min: 7, Max: 25, Level: 25},
			{Name: TransactionFeature, Max: 2, Level: 2},
		},
		APIs: map[int16]Range{
			0: {3, 12}, 1: {4, 17}, 2: {1, 10}, 3: {0, 13}, 8: {2, 9}, 9: {1, 9}, 10: {0, 6}, 11: {0, 9}, 12: {0, 4},
			13: {0, 5}, 14: {0, 5}, 15: {0, 6}, 16: {0, 5}, 17: {0, 1}, 18: {0, 4}, 19: {2, 7}, 20: {1, 6}, 21: {0, 2},
			22: {0, 5}, 23: {2, 4}, 24: {0, 5}, 25: {0, 4}, 26: {0, 5}, 27: {1, 1}, 28: {0, 5}, 29: {1, 3}, 30: {1, 3},
			31: {1, 3}, 32: {1, 4}, 33: {0, 2}, 34: {1, 2}, 35: {1, 4}, 36: {0, 2}, 37: {0, 3}, 38: {1, 3}, 39: {1, 2},
			40: {1, 2}, 41: {1, 3}, 42: {0, 2}, 43: {0, 2}, 44: {0, 1}, 45: {0, 0}, 46: {0, 0}, 47: {0, 0}, 48: {0, 1},
			49: {0, 1}, 50: {0, 0}, 51: {0, 0}, 55: {0, 2}, 57: {0, 2}, 60: {0, 2}, 61: {0, 0}, 64: {0, 0}, 65: {0, 0},
			66: {0, 1}, 68: {0, 1}, 69: {0, 1}, 71: {0, 0}, 72: {0, 0}, 74: {0, 0}, 75: {0, 0}, 80: {0, 0}, 81: {0, 0},
		},
	},
	{
		Name:      "3.9",
		Features:  []Feature{{Name: KRaftFeature, Max: 1}, {Name: MetadataVersion, Min: 1, Max: 21, Level: 21}},
		Defaults:  before4,
		Topics:    config.Topics.With(config.Changes{Minimums: smallSegments, Lacks: after40, Has: droppedIn4}),
		Behaviour: upTo39(),
		APIs: map[int16]Range{
			0: {0, 11}, 1: {0, 17}, 2: {0, 9}, 3: {0, 12}, 8: {0, 9}, 9: {0, 9}, 10: {0, 6}, 11: {0, 9}, 12: {0, 4},
			13: {0, 5}, 14: {0, 5}, 15: {0, 5}, 16: {0, 5}, 17: {0, 1}, 18: {0, 4}, 19: {0, 7}, 20: {0, 6}, 21: {0, 2},
			22: {0, 5}, 23: {0, 4}, 24: {0, 5}, 25: {0, 4}, 26: {0, 4}, 27: {0, 1}, 28: {0, 4}, 29: {0, 3}, 30: {0, 3},
			31: {0, 3}, 32: {0, 4}, 33: {0, 2}, 34: {0, 2}, 35: {0, 4}, 36: {0, 2}, 37: {0, 3}, 38: {0, 3}, 39: {0, 2},
			40: {0, 2}, 41: {0, 3}, 42: {0, 2}, 43: {0, 2}, 44: {0, 1}, 45: {0, 0}, 46: {0, 0}, 47: {0, 0}, 48: {0, 1},
			49: {0, 1}, 50: {0, 0}, 51: {0, 0}, 55: {0, 2}, 57: {0, 1}, 60: {0, 1}, 61: {0, 0}, 64: {0, 0}, 65: {0, 0},
			66: {0, 1}, 68: {0, 0}, 69: {0, 0}, 71: {0, 0}, 72: {0, 0}, 74: {0, 0}, 75: {0, 0}, 80: {0, 0}, 81: {0, 0},
		},
	},
	{
		Name:      "3.6",
		Features:  []Feature{{Name: MetadataVersion, Min: 1, Max: 14, Level: 14}},
		Defaults:  before4,
		Topics:    config.Topics.With(config.Changes{Minimums: smallSegments, Lacks: after36, Has: droppedIn4}),
		Behaviour: upTo36(),
		APIs: map[int16]Range{
			0: {0, 9}, 1: {0, 15}, 2: {0, 8}, 3: {0, 12}, 8: {0, 8}, 9: {0, 8}, 10: {0, 4}, 11: {0, 9}, 12: {0, 4},
			13: {0, 5}, 14: {0, 5}, 15: {0, 5}, 16: {0, 4}, 17: {0, 1}, 18: {0, 3}, 19: {0, 7}, 20: {0, 6}, 21: {0, 2},
			22: {0, 4}, 23: {0, 4}, 24: {0, 4}, 25: {0, 3}, 26: {0, 3}, 27: {0, 1}, 28: {0, 3}, 29: {0, 3}, 30: {0, 3},
			31: {0, 3}, 32: {0, 4}, 33: {0, 2}, 34: {0, 2}, 35: {0, 4}, 36: {0, 2}, 37: {0, 3}, 38: {0, 3}, 39: {0, 2},
			40: {0, 2}, 41: {0, 3}, 42: {0, 2}, 43: {0, 2}, 44: {0, 1}, 45: {0, 0}, 46: {0, 0}, 47: {0, 0}, 48: {0, 1},
			49: {0, 1}, 50: {0, 0}, 51: {0, 0}, 55: {0, 1}, 57: {0, 1}, 60: {0, 0}, 61: {0, 0}, 64: {0, 0}, 65: {0, 0},
			66: {0, 0},
		},
	},
}
