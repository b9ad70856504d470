package failures

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/simclient"
	"github.com/ksim/ksim/internal/steps"
)

// glance is short enough to catch a state that a script's application is in for a second.
const glance = 100 * time.Millisecond

// facts are the fields of a subject that can be seen from outside a cluster, spelled as in a condition.
type facts map[string]string

// examine does an expect or a wait. What the clients know is left to the step itself. The rest is found out
// through the protocol and from the disks, so that ksim's own account of itself plays no part.
func (p *play) examine(s step) {
	if subject := s.words[0]; subject == "result" || subject == "rows" {
		if _, err := p.runner.Step(p.t.Context(), s.parsed, io.Discard); steps.IsUnmet(err) {
			reason, _, _ := strings.Cut(err.Error(), " (")
			p.observe("%s: %s", unmet, reason)
		} else {
			p.check(err)
			p.observe("holds")
		}
		return
	}
	limit := calm
	if s.verb == "wait" {
		limit = must(time.ParseDuration(cmp.Or(s.options["within"], "30s"))) + grace
	}
	conditions := conditionsOf(s)
	var seen facts
	if p.poll(glance, limit, func() bool {
		seen = p.look(s)
		return !slices.ContainsFunc(conditions, seen.contradict)
	}) {
		p.observe("holds%s", unobserved(conditions))
		return
	}
	var actual []string
	for _, c := range conditions {
		if seen.contradict(c) {
			actual = append(actual, c.field+"="+seen[c.field])
		}
	}
	p.observe("%s: actual %s", unmet, strings.Join(actual, " "))
}

const unmet = "does not hold"

type condition struct{ field, operator, want string }

var conditionPattern = regexp.MustCompile(`([a-z-]+)(>=|>|=)(\S+)`)

func conditionsOf(s step) (conditions []condition) {
	for _, match := range conditionPattern.FindAllStringSubmatch(s.line, -1) {
		if field := match[1]; field != "within" && field != "broker" {
			conditions = append(conditions, condition{field, match[2], match[3]})
		}
	}
	if s.words[0] == "parked" {
		conditions = append(conditions, condition{"count", ">=", "1"})
	}
	return conditions
}

// insideKsim are the findings of the audit that take a view of the past, or of ksim's insides.
var insideKsim = []string{"single-copy", "vanished", "reordered", "aborted"}

func (f facts) contradict(c condition) bool {
	if slices.Contains(insideKsim, c.field) {
		return false
	}
	if c.operator == "=" {
		return f[c.field] != c.want
	}
	got, err := strconv.Atoi(f[c.field])
	want := must(strconv.Atoi(c.want))
	return err != nil || got < want || got == want && c.operator == ">"
}

func unobserved(conditions []condition) (remark string) {
	for _, c := range conditions {
		if slices.Contains(insideKsim, c.field) {
			remark += ", " + c.field + " is not observed"
		}
	}
	return remark
}

func (p *play) look(s step) facts {
	switch s.words[0] {
	case "partition":
		return p.partitionFacts(partitionNamed(s.words[1]))
	case "replica":
		return logFacts(p.target.stored(partitionNamed(s.words[1]), int32(must(strconv.Atoi(s.options["broker"])))))
	case "offset":
		return facts{"committed": p.committed(s.words[1], partitionNamed(s.words[2]))}
	case "parked":
		return facts{"count": fmt.Sprint(p.clients.unansweredWrites())}
	case "broker":
		return p.brokerFacts(int32(must(strconv.Atoi(s.words[1]))))
	case "audit":
		return p.withDamage(p.auditFacts())
	case "output":
		return p.copyFacts(partition{s.words[1], 0}, partition{s.words[2], 0})
	}
	p.check(fmt.Errorf("%s cannot be observed", s.words[0]))
	return nil
}

func logFacts(log []record) facts {
	f := facts{"records": fmt.Sprint(len(log)), "values": values(log)}
	if len(log) > 0 {
		f["log-end"] = fmt.Sprint(log[len(log)-1].offset + 1)
	}
	return f
}

func (p *play) partitionFacts(part partition) facts {
	state := p.currentView()[part]
	f := facts{"leader": "none"}
	if state.leader > 0 {
		f = logFacts(p.target.stored(part, state.leader))
		f["leader"] = fmt.Sprint(state.leader)
	}
	if state.leader > 0 && p.brokers[state.leader].answers() {
		f["high-watermark"] = fmt.Sprint(p.fetch(part, state.leader, 0).HighWatermark)
	}
	f["epoch"], f["isr"], f["elr"] = fmt.Sprint(state.epoch), list(state.isr), list(state.elr)
	return f
}

func (p *play) auditFacts() facts {
	var acknowledged, lost, duplicated, unavailable int
	v := p.currentView()
	for part, records := range p.acknowledged {
		acknowledged += len(records)
		if leader := v[part].leader; leader > 0 {
			log := p.target.stored(part, leader)
			lost, duplicated = lost+len(p.lost(part, log)), duplicated+len(duplicates(log))
			continue
		}
		var anywhere []record
		for _, id := range p.replicas[part] {
			anywhere = append(anywhere, p.target.stored(part, id)...)
		}
		gone := len(p.lost(part, anywhere))
		lost, unavailable = lost+gone, unavailable+len(records)-gone
	}
	return facts{"acknowledged": fmt.Sprint(acknowledged), "lost": fmt.Sprint(lost), "duplicated": fmt.Sprint(duplicated), "unavailable": fmt.Sprint(unavailable)}
}

func (p *play) copyFacts(input, output partition) facts {
	copies := map[string]int{}
	for _, r := range p.readCommitted(output) {
		copies[r.value]++
	}
	var missing, duplicated int
	for _, r := range p.readCommitted(input) {
		missing, duplicated = missing+max(0, 1-copies[r.value]), duplicated+max(0, copies[r.value]-1)
	}
	return facts{"missing": fmt.Sprint(missing), "duplicated": fmt.Sprint(duplicated)}
}

func (p *play) readCommitted(part partition) []record {
	fetched := p.fetch(part, p.currentView()[part].leader, 1)
	return recordsOf(simclient.Visible(batch.Split(fetched.RecordBatches), fetched.AbortedTransactions))
}

func (p *play) committed(group string, part partition) string {
	response, err := call[*kmsg.OffsetFetchResponse](p.target, p.currentView()[offsetsPartition].leader, &kmsg.OffsetFetchRequest{
		Version: 7, Group: group, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: part.topic, Partitions: []int32{part.index}}},
	})
	if p.check(err); response.ErrorCode != 0 {
		return unless(response.ErrorCode, nil)
	}
	stored := response.Topics[0].Partitions[0]
	if stored.Offset < 0 {
		return unless(stored.ErrorCode, "none")
	}
	return fmt.Sprint(stored.Offset)
}

func (p *play) trim(part partition, offset int64) {
	p.trimmed[part] = true
	response, err := call[*kmsg.DeleteRecordsResponse](p.target, p.currentView()[part].leader, &kmsg.DeleteRecordsRequest{
		Version: 2, TimeoutMillis: int32(grace.Milliseconds()),
		Topics: []kmsg.DeleteRecordsRequestTopic{{Topic: part.topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Partition: part.index, Offset: offset}}}},
	})
	p.check(err)
	trimmed := response.Topics[0].Partitions[0]
	p.observe("start=%s", unless(trimmed.ErrorCode, trimmed.LowWatermark))
}
