package streamsgroup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

type status = kmsg.StreamsGroupHeartbeatResponseStatus

// The codes of a status. None is an error: each is repeated in every answer for as long as it holds.
const (
	staleTopology int8 = iota
	missingSourceTopics
	incorrectlyPartitioned
	missingInternalTopics
	shutdownApplication
	assignmentDelayed
	missingClientTags
)

func statusf(code int8, format string, args ...any) *status {
	return &status{StatusCode: code, StatusDetail: fmt.Sprintf(format, args...)}
}

// plan is a topology laid over the topics of a cluster.
type plan struct {
	topology *topology
	// revision is that of the metadata which it follows from, and topicsHash that of the topology's topics there.
	revision, topicsHash int64
	// problem is why no subtopology gets tasks, or nil.
	problem *status
	// lacking are the internal topics to create, each with its partition count.
	lacking []kmsg.TopicInfo
	// counts holds the partitions that each internal topic must have, and widths the tasks of each subtopology.
	counts, widths map[string]int32
}

// planner is a plan in the making.
type planner struct {
	plan
	image *metadata.Image
}

// newPlan fails for a topology that no topics could fit.
func newPlan(t *topology, image *metadata.Image) (*plan, *code.Error) {
	p := planner{image: image, plan: plan{
		topology: t, revision: image.Revision(), topicsHash: t.hashTopics(image),
		counts: map[string]int32{}, widths: map[string]int32{},
	}}
	if !t.isCoherent() {
		return nil, &code.Error{Code: code.UnknownServerError} // Kafka does not expect it
	}
	if p.problem = p.findSources(); p.problem != nil {
		return &p.plan, nil
	}
	if err := p.sizeRepartitionTopics(); err != nil {
		return nil, err
	}
	if p.problem = p.copartition(); p.problem != nil {
		return &p.plan, nil
	}
	if err := p.sizeTasks(); err != nil {
		return nil, err
	}
	p.problem = p.findInternalTopics()
	return &p.plan, nil
}

// isCoherent reports whether the subtopologies have distinct ids, and copartition only topics that they have.
func (t *topology) isCoherent() bool {
	outside := func(indexes []int16, count int) bool {
		return slices.ContainsFunc(indexes, func(i int16) bool { return i < 0 || int(i) >= count })
	}
	for i, sub := range t.Subtopologies {
		if i > 0 && sub.SubtopologyID == t.Subtopologies[i-1].SubtopologyID {
			return false
		}
		for _, g := range sub.CopartitionGroups {
			if outside(g.SourceTopics, len(sub.SourceTopics)) ||
				outside(g.RepartitionSourceTopics, len(sub.RepartitionSourceTopics)) {
				return false
			}
		}
	}
	return true
}

// count is the partitions that a topic has, or else those that it is to get, or else 0.
func (p *planner) count(name string) int32 {
	if topic := p.image.Topic(name); topic != nil {
		return int32(len(topic.Partitions))
	}
	return p.counts[name]
}

func (p *planner) widest(topics []string) (count int32) {
	for _, name := range topics {
		count = max(count, p.count(name))
	}
	return count
}

func (p *planner) findSources() *status {
	var missing []string
	for _, sub := range p.topology.Subtopologies {
		for _, name := range sub.SourceTopics {
			if p.image.Topic(name) == nil {
				missing = append(missing, name)
			}
		}
	}
	if missing != nil {
		return statusf(missingSourceTopics, "source topics do not exist: %s", abridge(sortedSet(missing)))
	}
	return nil
}

// sizeRepartitionTopics gives one without a count of its own as many partitions as its writer's widest input.
func (p *planner) sizeRepartitionTopics() *code.Error {
	var needed []string
	for _, sub := range p.topology.Subtopologies {
		needed = slices.Concat(needed, sub.RepartitionSinkTopics, names(sub.RepartitionSourceTopics))
		for _, t := range sub.RepartitionSourceTopics {
			if t.NumPartitions != 0 {
				p.counts[t.Topic] = t.NumPartitions
			}
		}
	}
	for known := -1; known != len(p.counts); {
		known = len(p.counts)
		for _, sub := range p.topology.Subtopologies {
			count := p.widest(sub.SourceTopics)
			for _, t := range sub.RepartitionSourceTopics {
				count = max(count, p.counts[t.Topic])
			}
			for _, name := range sub.RepartitionSinkTopics {
				if count > 0 && p.counts[name] == 0 {
					p.counts[name] = count
				}
			}
		}
	}
	if i := slices.IndexFunc(needed, func(name string) bool { return p.counts[name] == 0 }); i >= 0 {
		return code.Errorf(code.StreamsInvalidTopology,
			"the repartition topic %s has no partition count, and no source topic leads to it", needed[i])
	}
	return nil
}

// copartition makes the topics of each join equally wide. Only a repartition topic without a count can give way.
func (p *planner) copartition() *status {
	for _, sub := range p.topology.Subtopologies {
		for _, g := range sub.CopartitionGroups {
			var rigid, flexible []string
			for _, i := range g.SourceTopics {
				rigid = append(rigid, sub.SourceTopics[i])
			}
			for _, i := range g.RepartitionSourceTopics {
				if t := sub.RepartitionSourceTopics[i]; t.NumPartitions != 0 {
					rigid = append(rigid, t.Topic)
				} else {
					flexible = append(flexible, t.Topic)
				}
			}
			count := cmp.Or(p.widest(rigid), p.widest(flexible))
			if slices.ContainsFunc(rigid, func(name string) bool { return p.count(name) != count }) {
				return statusf(incorrectlyPartitioned, "topics that are joined differ in their partition counts: %s",
					abridge(rigid))
			}
			for _, name := range flexible {
				p.counts[name] = count
			}
		}
	}
	return nil
}

// sizeTasks gives a subtopology as many tasks as its widest input has partitions, and its changelogs one for each.
func (p *planner) sizeTasks() *code.Error {
	for _, sub := range p.topology.Subtopologies {
		inputs := inputsOf(sub)
		if len(inputs) == 0 {
			return code.Errorf(code.StreamsInvalidTopology, "the subtopology %.255q reads no topic", sub.SubtopologyID)
		}
		p.widths[sub.SubtopologyID] = p.widest(inputs)
		for _, t := range sub.StateChangelogTopics {
			p.counts[t.Topic] = max(p.counts[t.Topic], p.widths[sub.SubtopologyID])
		}
	}
	return nil
}

func (p *planner) findInternalTopics() *status {
	var lacking []kmsg.TopicInfo
	for _, sub := range p.topology.Subtopologies {
		for _, t := range p.sized(slices.Concat(sub.RepartitionSourceTopics, sub.StateChangelogTopics)) {
			if p.count(t.Topic) != t.NumPartitions {
				return statusf(incorrectlyPartitioned, "the internal topic %s has %d partitions, and needs %d",
					t.Topic, p.count(t.Topic), t.NumPartitions)
			}
			if p.image.Topic(t.Topic) == nil {
				lacking = append(lacking, t)
			}
		}
	}
	if p.lacking = lacking; lacking != nil {
		return statusf(missingInternalTopics, "internal topics do not exist: %s", abridge(sortedSet(names(lacking))))
	}
	return nil
}

// sized returns internal topics with the partition counts that they must have.
func (p *plan) sized(topics []kmsg.TopicInfo) []kmsg.TopicInfo {
	topics = slices.Clone(topics)
	for i, t := range topics {
		topics[i].NumPartitions = p.counts[t.Topic]
	}
	return topics
}

func (p *plan) isReady() bool { return p != nil && p.problem == nil }

// tasks lists all, and those that have state. There are none until the topics fit.
func (p *plan) tasks() (all, stateful []task) {
	if !p.isReady() {
		return nil, nil
	}
	for _, sub := range p.topology.Subtopologies {
		for partition := range p.widths[sub.SubtopologyID] {
			t := task{sub.SubtopologyID, partition}
			if all = append(all, t); len(sub.StateChangelogTopics) > 0 {
				stateful = append(stateful, t)
			}
		}
	}
	return all, stateful
}

// checkOwned refuses a claim to a task that does not exist.
func (p *plan) checkOwned(lists []kmsg.TaskIDs) *code.Error {
	for _, list := range lists {
		width, exists := p.widths[list.SubtopologyID]
		if !exists || slices.ContainsFunc(list.Partitions, func(i int32) bool { return i < 0 || i >= width }) {
			return code.Errorf(code.InvalidRequest,
				"the subtopology %.255q has %d tasks, and the member claims another", list.SubtopologyID, width)
		}
	}
	return nil
}

// abridge names the first few of a list.
func abridge(names []string) string {
	const shown = 3
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
