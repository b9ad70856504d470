//go:build differential

package differential

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// outcome is how a sequence went on both clusters.
type outcome struct {
	prefix string
	// ksim and kafka end at the first turn in which they differ.
	ksim, kafka []turn
	// kind sums up the difference, so that like ones count as one. It is empty if there is none.
	kind string
	// chance says that they parted at a choice which Kafka makes at random, or at an accident that ksim does not copy.
	chance bool
}

func (k *reference) compare(prefix string, sequence []step, ksim []turn) outcome {
	p, o := k.player(prefix), outcome{prefix: prefix}
	defer k.clean(p.world)
	for i, s := range sequence {
		got, want := ksim[i], p.play(i+1, s, &ksim[i])
		o.ksim, o.kafka = ksim[:i+1], append(o.kafka, want)
		if !slices.EqualFunc(got.answers, want.answers, sameAnswer) {
			if o.chance = meetsAccident(got.request) || p.world.isUpset(got.request) || p.byChance(got, want); !o.chance {
				o.kind = kindOf(got, want)
			}
			break
		}
	}
	return o
}

// byChance recognises the choices that follow the order of a hash table: who succeeds a classic group's leader or
// leads after a downgrade, which partition is the model for new ones, and which member gets which partitions.
func (p *player) byChance(ksim, kafka turn) bool {
	if ksim.elected != 0 && kafka.elected != 0 && ksim.elected != kafka.elected {
		return true
	}
	if p.world.modern && otherLeader(ksim, kafka) || p.world.growsMixedTopic(ksim.request) {
		return true
	}
	last := ksim.answer(len(ksim.answers) - 1)
	if last != nil && isOneOf(ksim.request, kmsg.StreamsGroupHeartbeat) {
		return otherTasks(*last, p.poll(p.world.probeStreams(), nil))
	}
	if last == nil || last.step != probe || last.response.Key() != kmsg.ConsumerGroupDescribe.Int16() {
		return false
	}
	return otherAssignment(*last, p.poll(p.world.probes(kafka.request)[0], nil))
}

// otherLeader reports two answers to one join that name different leaders of the same generation.
func otherLeader(ksim, kafka turn) bool {
	for i := range min(len(ksim.answers), len(kafka.answers)) {
		a, b := ksim.answers[i], kafka.answers[i]
		one, ok := a.response.(*kmsg.JoinGroupResponse)
		other, alike := b.response.(*kmsg.JoinGroupResponse)
		if ok && alike && one.LeaderID != "" && other.LeaderID != "" && one.Generation == other.Generation &&
			a.members[one.LeaderID] != b.members[other.LeaderID] {
			return true
		}
	}
	return false
}

// growsMixedTopic reports a CreatePartitions while the topic's partitions differ in their number of replicas.
func (w *world) growsMixedTopic(request kmsg.Request) bool {
	differs := func(p partition) bool { return len(p.replicas) != len(w.own.partitions[0].replicas) }
	return isOneOf(request, kmsg.CreatePartitions) && slices.ContainsFunc(w.own.partitions, differs)
}

// otherAssignment reports two descriptions of a group in which the same partitions are spread as evenly
// but differently, by the uniform assignor or among members whose ids the coordinator made up.
func otherAssignment(a, b answer) bool {
	one, ok := a.response.(*kmsg.ConsumerGroupDescribeResponse)
	other, alike := b.response.(*kmsg.ConsumerGroupDescribeResponse)
	if !ok || !alike || len(one.Groups) != len(other.Groups) {
		return false
	}
	for i := range one.Groups {
		x, y := spreadOf(one.Groups[i], a.members), spreadOf(other.Groups[i], b.members)
		if x.free && slices.Equal(x.partitions, y.partitions) && !slices.Equal(x.owners, y.owners) && (!x.uniform || slices.Equal(x.loads, y.loads)) {
			return true
		}
	}
	return false
}

type spread struct {
	uniform, free      bool
	partitions, owners []string
	loads              []int
}

var chosenMemberID = regexp.MustCompile(`^(client\d[a-c]|stranger)$`)

func spreadOf(g kmsg.ConsumerGroupDescribeResponseGroup, numbers map[string]int) spread {
	s := spread{uniform: g.AssignorName == "uniform"}
	s.free = s.uniform
	for _, m := range g.Members {
		before, owner := len(s.partitions), m.MemberID
		if !chosenMemberID.MatchString(m.MemberID) {
			s.free, owner = true, fmt.Sprint(numbers[m.MemberID])
		}
		for _, t := range m.TargetAssignment.TopicPartitions {
			for _, index := range t.Partitions {
				s.partitions = append(s.partitions, fmt.Sprint(t.Topic, "/", index))
				s.owners = append(s.owners, fmt.Sprint(t.Topic, "/", index, " ", owner))
			}
		}
		s.loads = append(s.loads, len(s.partitions)-before)
	}
	slices.Sort(s.partitions)
	slices.Sort(s.owners)
	slices.Sort(s.loads)
	return s
}

var (
	words  = regexp.MustCompile(`[^\s{}\[\]]+|[{}\[\]]`)
	digits = regexp.MustCompile(`\d+`)
)

// kindOf names the API, and what each cluster says at the first place where they differ.
func kindOf(ksim, kafka turn) string {
	i := 0
	for i < min(len(ksim.answers), len(kafka.answers)) && sameAnswer(ksim.answers[i], kafka.answers[i]) {
		i++
	}
	a, b := ksim.answer(i), kafka.answer(i)
	api := kmsg.NameForKey(ksim.request.Key())
	if a == nil || b == nil || a.step != b.step {
		return api + ": other requests are held"
	}
	x, y := append(words.FindAllString(a.text, -1), ""), append(words.FindAllString(b.text, -1), "")
	if x[0] != api {
		api += ", then " + x[0]
	}
	errorCode := ""
	for len(x) > 1 && len(y) > 1 && x[0] == y[0] {
		if name, ok := strings.CutPrefix(x[0], "ErrorCode:"); ok {
			errorCode = " after " + name
		}
		x, y = x[1:], y[1:]
	}
	return digits.ReplaceAllString(fmt.Sprintf("%s%s: ksim has %.60s, Kafka %.60s", api, errorCode, x[0], y[0]), "N")
}

// String lists the requests with the answers on which both agree, and then the two that differ.
func (o outcome) String() string {
	var text strings.Builder
	for i, t := range o.ksim {
		fmt.Fprintf(&text, "%d. to broker %d: %s\n", i+1, t.to, describe(o.prefix, t.request))
		for j := range max(len(t.answers), len(o.kafka[i].answers)) {
			switch a, b := t.answer(j), o.kafka[i].answer(j); {
			case b == nil && a.step == probe:
			case a == nil || b == nil || !sameAnswer(*a, *b):
				fmt.Fprintf(&text, "   ksim:  %v\n   Kafka: %v\n", a, b)
			case a.step != probe:
				fmt.Fprintf(&text, "   both:  %.300v\n", a)
			}
		}
	}
	return text.String()
}

func (a *answer) String() string {
	if a == nil {
		return "no answer"
	}
	return fmt.Sprintf("(%d) %s", a.step, strings.Join(strings.Fields(a.text), " "))
}
