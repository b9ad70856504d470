package failures

import (
	"fmt"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

func controllerExperiments() []experiment {
	return []experiment{
		{"controller/killed", latest, stock, controllerOutage("kill", "start")},
		{"controller/paused", latest, stock, controllerOutage("pause", "resume")},
		{"controller/mixed-releases", "3.9.1", patient, mixedReleases},
	}
}

func controllerTable(verdicts map[string]verdict) string {
	table := "\n### The controller, and mixed releases\n\n" +
		"In an outage of the controller a broker dies, and writes and admin calls go on. The mixed cluster is rolled " +
		"from 3.9 to 4.4 and back, and is asked to change its features at each stage.\n\n" +
		"| Experiment | Kafka | ksim | kfake |\n|---|---|---|---|\n"
	for _, e := range controllerExperiments() {
		table += fmt.Sprintf("| %s | %s |\n", path.Base(e.name), verdicts[e.name].cells())
	}
	return table
}

// everyRole has each broker lead one partition and follow the others.
var everyRole = topic{"t", [][]int32{{1, 2, 3}, {2, 3, 1}, {3, 1, 2}}, []string{"min.insync.replicas=2"}}

func controllerOutage(begin, end string) func(*lab) {
	return func(l *lab) {
		l.create(everyRole)
		l.do(begin + " controller")
		l.announce("create the topics first and second, through broker 1")
		var creators sync.WaitGroup
		var outcomes [2]string
		for i, name := range []string{"first", "second"} {
			creators.Go(func() { outcomes[i] = name + ": " + l.tryCreate(name) })
			l.sleep(calm)
		}
		l.writeAndShow('a', -1)

		l.do("kill 3")
		l.writeAndShow('b', -1)
		l.writeAndShow('c', 1)
		l.announce("wait for the answers about the topics")
		creators.Wait()
		l.observe("%s; %s", outcomes[0], outcomes[1])
		l.showMembers()

		l.announce(end + " controller")
		l.check(l.target.step(end + " controller"))
		l.sleep(calm)
		l.showMembers()
		l.announce("settle")
		l.settle(time.Now())
		l.showMembers()
		if begin == "pause" { // Kafka can look at a session before it reads the heartbeat, and so move a leader
			created := l.showCreated()
			for _, p := range l.partitions {
				state := l.currentView()[p]
				l.show(p, append([]string{"isr=" + list(state.isr)}, l.contents(p, state.leader)...))
			}
			l.partitions = append(l.partitions, created...)
			return
		}
		l.showPartitions()
		created := l.showCreated()
		l.do("start 3")
		l.writeAndShow('d', -1)
		l.partitions = append(l.partitions, created...)
	}
}

// showCreated returns the partitions that the timed-out requests have made, which must be cleared away too.
func (l *lab) showCreated() (created []partition) {
	for _, name := range []string{"first", "second"} {
		_, exists := l.currentView()[partition{name, 0}]
		if l.observe("%s exists=%t", name, exists); exists {
			created = append(created, partition{name, 0})
		}
	}
	return created
}

func (l *lab) do(line string) {
	l.announce(line)
	l.fail(line)
}

func (l *lab) writeAndShow(name rune, acks int16) {
	l.announce(fmt.Sprint("write acks=", acks))
	l.writeEverywhere(name, acks)
	l.sleep(calm)
	l.showPartitions()
}

// tryCreate gives a timeout of 5 s, and says how the request ended and whether that took far longer.
func (l *lab) tryCreate(name string) string {
	began := time.Now()
	response, err := call[*kmsg.CreateTopicsResponse](l.target, 1, &kmsg.CreateTopicsRequest{
		Version: 7, TimeoutMillis: 5000,
		Topics: []kmsg.CreateTopicsRequestTopic{{Topic: name, NumPartitions: 1, ReplicationFactor: 1}},
	})
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%s after a minute=%t", code.Name(response.Topics[0].ErrorCode), time.Since(began) > 55*time.Second)
}

func (l *lab) showMembers() {
	_, active, err := l.viewOf(1)
	l.check(err)
	l.observe("brokers=%s", list(active))
}

// brokerFacts asks the broker whether it runs, and another whether it is fenced.
func (l *lab) brokerFacts(id int32) facts {
	f := facts{"state": "running"}
	if _, _, err := l.viewOf(id); err != nil {
		f["state"] = "down"
	}
	if _, active, err := l.viewOf(id%3 + 1); err == nil {
		f["fenced"] = fmt.Sprint(!slices.Contains(active, id))
	}
	return f
}
