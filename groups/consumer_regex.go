package groups

import (
	"regexp"
	"slices"
	"time"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/consumergroup"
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

func (d *draft) inUse(regex string) bool {
	return regex == d.displaced.Regex || slices.Contains(d.Regexes(), regex)
}

// dropIfUnused follows a member's giving up a regular expression. A displaced member gives none up,
// so what its own matched stays.
func (d *draft) dropIfUnused(regex string) {
	if _, matched := d.Matches[regex]; matched && !d.inUse(regex) {
		d.put(consumergroup.MatchesKey, regex, nil)
	}
}

// mayMatch reports whether the pause since the last search is over. It counts even if the present
// request drops the last regular expression that was matched.
func (d *draft) mayMatch(from Caller) bool {
	lastMillis := int64(0)
	for _, m := range d.Matches {
		lastMillis = max(lastMillis, m.Millis)
	}
	return d.c.hasPassed(matchingPause, lastMillis, d.g.matchedAtClient, from)
}

// matchTopics brings the regular expressions up to date. Kafka does so in the background, so the
// request that causes it does not see the result.
func (g *consumerGroup) matchTopics(from Caller) {
	d, image := g.draft(), g.c.image()
	regexes := d.Regexes()
	isNew := func(regex string) bool { _, known := d.Matches[regex]; return !known }
	if len(regexes) == 0 || !slices.ContainsFunc(regexes, isNew) && image.Offset == g.matchedAt {
		return
	}
	changed := false
	for _, regex := range regexes {
		old, known := d.Matches[regex]
		topics := slices.DeleteFunc(matchingTopics(regex, image), func(topic string) bool {
			return !from.MaySee(topic)
		})
		if differs := !slices.Equal(topics, old.Topics); differs || !known {
			d.put(consumergroup.MatchesKey, regex, &consumergroup.Matches{
				Topics: topics, Offset: image.Offset, Millis: g.c.nowMillis(),
			})
			changed = changed || differs
		}
	}
	if changed || d.hashTopics() != d.Version.TopicsHash {
		d.raiseEpoch("a regular expression matches other topics")
		d.surveyed = true
	}
	if d.store() == code.None {
		g.matchedAt, g.matchedAtClient = image.Offset, g.c.env.ClientTime.Now()
	}
}
