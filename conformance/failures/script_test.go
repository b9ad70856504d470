package failures

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/workload"
)

const (
	// longestAdvance cuts a wait in which nothing more happens.
	longestAdvance = 30 * time.Second
	// grace is added to each wait of a script, as real brokers take a moment where ksim takes none.
	grace = 5 * time.Second
)

// step is a script's step, taken apart.
type step struct {
	parsed     *steps.Step
	line, verb string
	words      []string
	options    map[string]string
	settings   []string // the options with a dot in their name
}

func takeApart(parsed *steps.Step) step {
	s := step{parsed: parsed, line: parsed.String(), verb: parsed.Verb, options: map[string]string{}}
	for _, t := range parsed.Arguments() {
		switch {
		case t.Key == "":
			s.words = append(s.words, t.Value)
		case strings.Contains(t.Key, "."):
			s.settings = append(s.settings, t.String())
		default:
			s.options[t.Key] = t.Value
		}
	}
	return s
}

// play is one run of a script. Its workloads are ksim's simulated clients, whatever the target.
type play struct {
	*lab
	clients *clients
	runner  *steps.Runner
	// stepped is when the previous step began, or ended if it was meant to take time.
	stepped time.Time
	// finishStart waits for the brokers of a start, as that step itself does not.
	finishStart func()
	last        []string
	dealt       int32 // partitions whose replicas the script has left open
	groups      []string
	trimmed     map[partition]bool
	// raced says that brokers failed at once, or the controller woke, so chance decides which of them leads.
	// paced says that a producer ran for a time, so chance decides how many records there are.
	raced, paced bool
}

func playScript(text string) func(*lab) {
	return func(l *lab) {
		c := newClients(l)
		defer c.close()
		p := &play{lab: l, clients: c, finishStart: func() {}, trimmed: map[partition]bool{}}
		p.runner = &steps.Runner{Host: host{&steps.Offline{Cluster: c.Cluster}, c}}
		l.sleep = c.sleep
		defer func() { l.sleep = time.Sleep }()
		p.createInternalTopics(text)
		for _, parsed := range must(steps.Parse("", text)).Steps {
			p.announce(parsed.String())
			p.do(takeApart(parsed))
		}
		p.conclude()
	}
}

// createInternalTopics takes the choice of coordinators from chance, unless the script does.
func (p *play) createInternalTopics(script string) {
	replicas := [][]int32{{3, 1, 2}}
	if strings.Contains(script, "group=") {
		p.create(topic{"__consumer_offsets", replicas, []string{"cleanup.policy=compact"}})
	}
	if strings.Contains(script, "transaction=") && !strings.Contains(script, "topic __transaction_state") {
		p.create(topic{"__transaction_state", replicas, []string{"cleanup.policy=compact", "min.insync.replicas=2"}})
	}
}

func (p *play) do(s step) {
	switch s.verb {
	case "cluster":
		p.setUp(s)
	case "topic":
		p.create(topic{s.words[0], p.place(s), s.settings})
	case "produce", "consume", "commit", "process", "end":
		p.work(s)
		return
	case "expect", "wait":
		p.examine(s)
		return
	case "audit": // it only prints
	case "advance":
		p.sleep(min(must(time.ParseDuration(s.words[0])), longestAdvance) - time.Since(p.stepped))
	case "settle":
		p.settleAndShow()
	case "trim":
		p.trim(partitionNamed(s.words[0]), must(strconv.ParseInt(s.words[1], 10, 64)))
	case "corrupt":
		p.corrupt(s)
	case "inject", "latency":
		if p.target.failsRequests() {
			p.check(p.target.step(s.line))
		} else {
			p.check(p.clients.proxy.add(s))
		}
	case "upgrade":
		for _, id := range p.resolve(s.words[0]) {
			p.fail(strings.Join(append([]string{s.verb, id}, s.words[1:]...), " "))
		}
	case "features":
		p.check(kerr.ErrorForCode(p.updateFeatures(allBrokers[0], upgrade, levelsOf(s.words[0]))))
	case "rolling-restart":
		for _, id := range allBrokers {
			p.fail(fmt.Sprint("stop ", id))
			p.fail(fmt.Sprint("start ", id))
		}
	default:
		p.failBrokers(s)
	}
	p.stepped = time.Now()
}

func (p *play) setUp(s step) {
	if brokers := cmp.Or(s.options["brokers"], "3"); brokers != "3" {
		p.check(fmt.Errorf("the cluster has 3 brokers, not %s", brokers))
	}
	for _, setting := range s.settings {
		if !slices.Contains(p.timing.settings(), setting) {
			p.configure(setting)
		}
	}
}

// place chooses replicas as ksim does, where Kafka would start at a random broker.
func (p *play) place(s step) (replicas [][]int32) {
	for range must(strconv.Atoi(cmp.Or(s.options["partitions"], "1"))) {
		ids := []int32{p.dealt%3 + 1, (p.dealt+1)%3 + 1, (p.dealt+2)%3 + 1}
		if given, ok := s.options["replicas"]; ok {
			ids = nil
			for id := range strings.SplitSeq(given, ",") {
				ids = append(ids, int32(must(strconv.Atoi(id))))
			}
		} else {
			p.dealt++
		}
		replicas = append(replicas, ids)
	}
	return replicas
}

func (p *play) work(s step) {
	if group, ok := s.options["group"]; ok && !slices.Contains(p.groups, group) {
		p.groups = append(p.groups, group)
	}
	p.stepped = time.Now()
	result, err := p.runner.Step(p.t.Context(), s.parsed, io.Discard)
	p.check(err)
	if s.verb == "produce" && slices.Contains(s.words, "background") {
		p.paced = p.paced || s.options["count"] == ""
		p.sleep(calm) // for the record to get as far as it can
	}
	if s.options["acks"] == "0" {
		p.sleep(calm) // or the next step would race with a write that nobody waits for
	}
	if o, ok := result.(workload.Outcome); ok {
		p.stepped = time.Now()
		p.showOutcome(o)
	}
}

func (p *play) showOutcome(o workload.Outcome) {
	switch {
	case p.paced:
		p.observe("failed=%d error=%s", o.Failed, o.Error)
	case o.Sent > 0:
		p.observe("acknowledged=%d failed=%d offset=%d error=%s", o.Acknowledged, o.Failed, o.Offset, o.Error)
	default:
		p.observe("fetched=%d handled=%d offset=%d commits=%d aborts=%d error=%s", o.Fetched, o.Handled, o.Offset, o.Commits, o.Aborts, o.Error)
	}
}

func (p *play) awaitStart() {
	p.finishStart()
	p.finishStart = func() {}
}

func (p *play) failBrokers(s step) {
	p.awaitStart()
	var ids []string
	for _, word := range s.words {
		ids = append(ids, p.resolve(word)...)
	}
	if len(ids) > 0 {
		p.last = ids
	}
	line := strings.Join(append([]string{s.verb}, ids...), " ")
	p.raced = p.raced || line == "resume controller"
	if s.verb == "start" {
		p.raced = p.raced || len(ids) > 1
		p.finishStart = p.begin(line)
		return
	}
	p.fail(line)
	if span, ok := s.options["for"]; ok {
		undo := "un" + line // only a stall can be undone this way; the target refuses others
		p.clients.queue.After(nil, must(time.ParseDuration(span)), func() {
			p.check(p.target.step(undo))
			p.brokers.note(undo)
		})
	}
}

func (p *play) resolve(selector string) []string {
	leader := func(of partition) []string { return []string{fmt.Sprint(p.currentView()[of].leader)} }
	switch kind, name, _ := strings.Cut(selector, ":"); kind {
	case "all":
		return []string{"1", "2", "3"}
	case "last":
		return p.last
	case "leader":
		return leader(partitionNamed(name))
	case "coordinator":
		return leader(offsetsPartition)
	case "txn-coordinator":
		return leader(partition{"__transaction_state", 0})
	}
	return []string{selector}
}

var offsetsPartition = partition{"__consumer_offsets", 0}

func partitionNamed(name string) partition {
	topic, index, _ := strings.Cut(name, "/")
	return partition{topic, int32(must(strconv.Atoi(index)))}
}

// conclude brings back every broker, and observes all that the script has left.
func (p *play) conclude() {
	p.announce("(the end, with all brokers back)")
	p.settleAndShow()
	for _, line := range p.brokers.repairs() {
		p.fail(line)
		p.settleAndShow()
	}
	for _, group := range p.groups {
		for _, part := range p.partitions {
			if committed := p.committed(group, part); committed != "none" {
				p.observe("group %s %v committed=%s", group, part, committed)
			}
		}
	}
	if fatal := p.clients.fatal; len(fatal) > 0 && !p.paced { // or chance decides what was in flight at a handover
		p.observe("writes refused with %s", list(slices.Compact(slices.Sorted(slices.Values(fatal)))))
	}
}

func (p *play) settleAndShow() {
	p.awaitStart()
	p.settle(time.Now())
	p.showHalted()
	v := p.currentView()
	for _, part := range p.partitions {
		state := v[part]
		fields := []string{state.String()}
		if p.raced {
			fields = []string{"isr=" + list(state.isr)}
		}
		switch {
		case strings.HasPrefix(part.topic, "__"): // their records hold ids and times
		case p.trimmed[part]:
			fields = append(fields, p.logsFromTheirStart(part))
		case p.paced:
			fields = append(fields, p.summary(part, state.leader)...)
		default:
			fields = append(fields, p.contents(part, state.leader)...)
		}
		p.show(part, fields)
	}
}

// summary is contents without the number of records.
func (p *play) summary(part partition, leader int32) []string {
	logs := map[string]bool{values(decode(p.fetch(part, leader, 0).RecordBatches)): true}
	for _, id := range p.replicas[part] {
		logs[values(p.target.stored(part, id))] = true
	}
	alike := fmt.Sprint("logs-and-read-alike=", len(logs) == 1)
	return append([]string{alike}, p.damage(part, p.target.stored(part, leader))...)
}

// logsFromTheirStart leaves out trimmed records, which stay on disk. Only a running broker can tell where it starts.
func (p *play) logsFromTheirStart(part partition) string {
	var logs [3]string
	for _, id := range p.replicas[part] {
		if p.brokers[id].answers() {
			start, refusal := p.listOffsetAs(debuggerID, part, id, -2)
			kept := slices.DeleteFunc(p.target.stored(part, id), func(r record) bool { return r.offset < start })
			logs[id-1] = unless(refusal, fmt.Sprintf("%d:%s", start, values(kept)))
		}
	}
	return "logs=" + strings.Join(logs[:], "|")
}
