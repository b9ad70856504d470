package groups

import (
	"regexp"
	"slices"
	"time"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

// matchingPause is the least time between two searches for a group's topics.
const matchingPause = 10 * time.Second

func checkRegex(regex string) *code.Error {
	if _, err := regexp.Compile(regex); err != nil {
		return code.Errorf(code.InvalidRegularExpression, "the subscription is not in RE2 syntax: %.500v", err)
	}
	return nil
}

// matchingTopics returns the topics whose whole name matches.
func matchingTopics(regex string, image *metadata.Image) (names []string) {
	compiled, err := regexp.Compile(regex)
	if err != nil {
		return nil
	}
	compiled.Longest()
	for _, topic := range image.Topics() {
		if compiled.FindString(topic.Name) == topic.Name {
			names = append(names, topic.Name)
		}
	}
	return names
}

func (s *consumerState) regexes() (regexes []string) {
	for _, id := range s.order {
		if regex := s.profiles[id].regex; regex != "" {
			regexes = append(regexes, regex)
		}
	}
	return sortedSet(regexes)
}

func (d *draft) inUse(regex string) bool {
	return regex == d.displaced.regex || slices.Contains(d.regexes(), regex)
}

// dropIfUnused follows a member's giving up a regular expression. A displaced member gives none up,
// so what its own matched stays.
func (d *draft) dropIfUnused(regex string) {
	if _, matched := d.matches[regex]; matched && !d.inUse(regex) {
		d.put(matchesKey, regex, nil)
	}
}

// mayMatch reports whether the pause since the last search is over. It counts even if the present
// request drops the last regular expression that was matched.
func (d *draft) mayMatch(from Caller) bool {
	lastMillis := int64(0)
	for _, m := range d.matches {
		lastMillis = max(lastMillis, m.millis)
	}
	return d.c.hasPassed(matchingPause, lastMillis, d.g.matchedAtClient, from)
}

// matchTopics brings the regular expressions up to date. Kafka does so in the background, so the
// request that causes it does not see the result.
func (g *consumerGroup) matchTopics(from Caller) {
	d, image := g.draft(), g.c.image()
	regexes := d.regexes()
	isNew := func(regex string) bool { _, known := d.matches[regex]; return !known }
	if len(regexes) == 0 || !slices.ContainsFunc(regexes, isNew) && image.Offset == g.matchedAt {
		return
	}
	changed := false
	for _, regex := range regexes {
		old, known := d.matches[regex]
		topics := slices.DeleteFunc(matchingTopics(regex, image), func(topic string) bool { return !from.MaySee(topic) })
		if differs := !slices.Equal(topics, old.topics); differs || !known {
			d.put(matchesKey, regex, &matches{topics, image.Offset, g.c.nowMillis()})
			changed = changed || differs
		}
	}
	if changed || d.hashTopics() != d.version.topicsHash {
		d.raiseEpoch("a regular expression matches other topics")
		d.surveyed = true
	}
	if d.store() == code.None {
		g.matchedAt, g.matchedAtClient = image.Offset, g.c.env.ClientTime.Now()
	}
}
