package failures

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"
)

func diskExperiments() (experiments []experiment) {
	for name, text := range scriptsIn(os.DirFS("testdata/disks")) {
		experiments = append(experiments, experiment{"disks/" + name, latest, stock, playScript(text)})
	}
	return sortedByName(experiments)
}

func (p *play) corrupt(s step) {
	p.awaitStart()
	p.corrupted = append(p.corrupted, partitionNamed(s.words[0]))
	broker := p.resolve(cmp.Or(s.options["broker"], "leader:"+s.words[0]))[0]
	p.check(p.target.step(fmt.Sprintf("corrupt %s %s broker=%s", s.words[0], s.words[1], broker)))
}

// isBehindDamage reports whether a follower has yet to copy a corrupt batch of its leader. It is not waited for.
func (l *lab) isBehindDamage(p partition, follower, leader int32) bool {
	if !slices.Contains(l.corrupted, p) {
		return false
	}
	own := l.target.stored(p, follower)
	return slices.ContainsFunc(l.target.stored(p, leader), func(r record) bool {
		return r.corrupt && !slices.ContainsFunc(own, r.same)
	})
}

func (l *lab) showHalted() {
	for _, id := range l.brokers.where(func(h health) bool { return h.full }) {
		conn, err := l.target.dial(id)
		if err == nil {
			conn.Close()
		}
		l.observe("broker %d listens=%v", id, err == nil)
	}
}

// withDamage adds the counts of corrupt records on leaders, and on followers.
func (p *play) withDamage(f facts) facts {
	count := map[bool]int{}
	for part, state := range p.currentView() {
		for _, id := range p.replicas[part] {
			for _, r := range p.target.stored(part, id) {
				if r.corrupt {
					count[id == state.leader]++
				}
			}
		}
	}
	f["corrupt"], f["corrupt-copy"] = fmt.Sprint(count[true]), fmt.Sprint(count[false])
	return f
}

func diskTable(verdicts map[string]verdict) string {
	table := "\n### Disks\n\n| Experiment | Kafka " + latest + " | ksim | kfake |\n|---|---|---|---|\n"
	for _, e := range diskExperiments() {
		table += fmt.Sprintf("| %s | %s |\n", path.Base(e.name), verdicts[e.name].cells())
	}
	return table
}
