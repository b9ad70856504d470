package groups

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/metadata"
)

// consumerState is what the log says about a KIP-848 group. Its values are replaced, never modified,
// so that the states before and after a change can share them.
type consumerState struct {
	version       groupVersion
	targetVersion targetVersion
	order         []string // the members, oldest first
	profiles      map[string]profile
	holdings      map[string]holding
	targets       map[string]target
	matches       map[string]matches // by regular expression
	// seemedAlike is areAlike as of the last record about a member, which is when Kafka works it out.
	seemedAlike bool
}

// groupVersion changes whenever the group needs a new target.
type groupVersion struct {
	epoch      int32
	topicsHash int64
}

// targetVersion tells for which group epoch the target was computed, and when.
type targetVersion struct {
	epoch  int32
	millis int64
}

// profile is what a member has said about itself.
type profile struct {
	instanceID, rack, assignor *string
	clientID, host             string
	topics                     []string // sorted
	regex                      string
	rebalanceMillis            int32
	classic                    *classicProfile // nil if it speaks KIP-848
}

type classicProfile struct {
	sessionMillis int32
	protocols     []kmsg.JoinGroupRequestProtocol
}

// holding is how far a member has come towards its target.
type holding struct {
	epoch, previousEpoch int32
	progress             int8
	assigned, revoking   share
}

// The values of holding.progress.
const (
	settled  = 0
	revoking = 1 // it has yet to confirm that it gave partitions up
	awaiting = 2 // another member still holds some of its target
)

// held returns the partitions that the member may still be working on.
func (h holding) held() share {
	held := share{}
	maps.Copy(held, h.assigned)
	maps.Copy(held, h.revoking)
	return held
}

// target is what the assignor wants a member to have.
type target struct{ share }

// matches is what a regular expression stood for, as of a metadata offset.
type matches struct {
	topics         []string
	offset, millis int64
}

// share is a set of partitions. In a holding, each has the epoch since which the member holds it.
type share map[partitionID]int32

type partitionID struct {
	topic metadata.TopicID
	index int32
}

func (s share) has(p partitionID) bool {
	_, ok := s[p]
	return ok
}

func (s share) sorted() []partitionID {
	return slices.SortedFunc(maps.Keys(s), func(a, b partitionID) int {
		return cmp.Or(bytes.Compare(a.topic[:], b.topic[:]), cmp.Compare(a.index, b.index))
	})
}

// split returns the partitions that pass a test, and the others.
func (s share) split(test func(partitionID) bool) (passed, others share) {
	passed, others = share{}, share{}
	for p, since := range s {
		if test(p) {
			passed[p] = since
		} else {
			others[p] = since
		}
	}
	return passed, others
}

func (s share) overlaps(other share) bool {
	common, _ := s.split(other.has)
	return len(common) > 0
}

func (s share) within(other share) bool {
	_, outside := s.split(other.has)
	return len(outside) == 0
}

// heldSince returns the same partitions, all with one epoch.
func (s share) heldSince(epoch int32) share {
	relabelled := share{}
	for p := range s {
		relabelled[p] = epoch
	}
	return relabelled
}

// byTopic lists the partitions in order, without their topics' names.
func (s share) byTopic() (topics []kmsg.AssignmentTopicPartition) {
	for _, p := range s.sorted() {
		if len(topics) == 0 || topics[len(topics)-1].TopicID != p.topic {
			topics = append(topics, kmsg.AssignmentTopicPartition{TopicID: p.topic})
		}
		last := &topics[len(topics)-1]
		last.Partitions = append(last.Partitions, p.index)
	}
	return topics
}

// named is byTopic with names, and without the topics that are gone.
func (s share) named(image *metadata.Image) (topics []kmsg.AssignmentTopicPartition) {
	for _, t := range s.byTopic() {
		if topic := image.TopicByID(t.TopicID); topic != nil {
			t.Topic = topic.Name
			topics = append(topics, t)
		}
	}
	return topics
}

func (s share) add(topic metadata.TopicID, indexes []int32) {
	for _, index := range indexes {
		s[partitionID{topic, index}] = 0
	}
}

// addNamed passes over a topic that does not exist.
func (s share) addNamed(image *metadata.Image, name string, indexes []int32) {
	if topic := image.Topic(name); topic != nil {
		s.add(topic.ID, indexes)
	}
}

// newConsumerState starts at epoch 1, since a member's epoch 0 means that it joins.
func newConsumerState() *consumerState {
	return &consumerState{
		version: groupVersion{epoch: 1}, targetVersion: targetVersion{epoch: 1}, seemedAlike: true,
		profiles: map[string]profile{}, holdings: map[string]holding{}, targets: map[string]target{}, matches: map[string]matches{},
	}
}

func (s *consumerState) clone() *consumerState {
	return &consumerState{
		s.version, s.targetVersion, slices.Clone(s.order),
		maps.Clone(s.profiles), maps.Clone(s.holdings), maps.Clone(s.targets), maps.Clone(s.matches), s.seemedAlike,
	}
}

func (s *consumerState) has(member string) bool {
	_, ok := s.profiles[member]
	return ok
}

// static finds the member that has an instance id, which may be nil.
func (s *consumerState) static(instanceID *string) (member string, found bool) {
	if instanceID == nil {
		return "", false
	}
	for _, id := range s.order {
		if own := s.profiles[id].instanceID; own != nil && *own == *instanceID {
			return id, true
		}
	}
	return "", false
}

// subscribed returns the topics that a member names or matches, whether or not they exist.
func (s *consumerState) subscribed(member string) []string {
	p := s.profiles[member]
	return slices.Concat(p.topics, s.matches[p.regex].topics)
}

// allSubscribed includes what a regular expression matched until that is dropped.
func (s *consumerState) allSubscribed() map[string]bool {
	topics := map[string]bool{}
	for _, p := range s.profiles {
		for _, topic := range p.topics {
			topics[topic] = true
		}
	}
	for _, m := range s.matches {
		for _, topic := range m.topics {
			topics[topic] = true
		}
	}
	return topics
}

// heldByOthers returns the partitions that a member cannot be given yet.
func (s *consumerState) heldByOthers(member string) share {
	held := share{}
	for id, h := range s.holdings {
		if id != member {
			maps.Copy(held, h.held())
		}
	}
	return held
}

func (s *consumerState) phase() string {
	behind := func(id string) bool {
		return s.holdings[id].progress != settled || s.holdings[id].epoch != s.targetVersion.epoch
	}
	switch {
	case len(s.order) == 0:
		return Empty
	case s.version.epoch > s.targetVersion.epoch:
		return Assigning
	case slices.ContainsFunc(s.order, behind):
		return Reconciling
	}
	return Stable
}
