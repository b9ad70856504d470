package explore

import (
	"cmp"
	"maps"

	"pgregory.net/rapid"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/internal/chaos"
)

// Machine is a rapid state machine that fails a cluster between the actions of your own client
// code. Make a new one, on a new cluster, inside each check. Real clients bring their own
// scheduling, so a failure may not repeat exactly.
type Machine struct {
	Cluster *broker.Cluster
	// Topic and Partition say whose leader and followers the faults aim at.
	Topic     string
	Partition int32
	// Faults are the kinds that Run draws, as for [Faults].
	Faults []string
	// MaxCrashed limits how many distinct brokers are killed, powered off or wiped. Zero is no limit.
	MaxCrashed int

	aimer  *chaos.Aimer
	faulty bool
}

// Run lets rapid interleave your actions, as for [rapid.T.Repeat], with faults and repairs. Then it
// calls Recover, so that what your code promises can be checked on a healthy cluster.
func (m *Machine) Run(t *rapid.T, actions map[string]func(*rapid.T)) {
	t.Helper()
	faults, repairs := generator(chaos.Fault, m.Faults), generator(chaos.Repair, m.Faults)
	all := map[string]func(*rapid.T){
		"ksim: fault":  func(t *rapid.T) { m.Apply(t, faults.Draw(t, "fault")) },
		"ksim: repair": func(t *rapid.T) { m.Apply(t, repairs.Draw(t, "repair")) },
	}
	maps.Copy(all, actions)
	t.Repeat(all)
	m.Recover(t)
}

// Apply aims each fault at the brokers that have its roles now, and logs the steps that it runs.
// It passes over a fault that would do nothing, such as killing a broker that is down.
func (m *Machine) Apply(t *rapid.T, faults ...Fault) {
	t.Helper()
	if m.aimer == nil {
		m.aimer = &chaos.Aimer{MaxCrashed: cmp.Or(m.MaxCrashed, chaos.NoLimit)}
	}
	for _, f := range faults {
		if scene := m.survey(t); f.move.Verb != "" {
			if step, _ := m.aimer.Aim(f.move, scene); step != "" {
				m.run(t, step)
				m.faulty = m.faulty && step != chaos.Heal || f.move.IsFault() && f.move.Repair() == chaos.Heal
			}
		}
		if f.Then > 0 {
			m.run(t, "advance "+f.Then.String())
		}
	}
}

// Recover heals, resumes and starts everything, and skips time until every replica is back in sync.
func (m *Machine) Recover(t *rapid.T) {
	t.Helper()
	scene := m.survey(t)
	scene.Faulty, m.faulty = true, false // your actions may have added faults too
	for _, step := range append(scene.Recovery(), "settle") {
		m.run(t, step)
	}
	// The logs are not compared, since a real client may be writing to them at this very moment.
	if p := m.Cluster.Partition(m.Topic, m.Partition); len(p.ISR) < len(p.Replicas) {
		t.Fatalf("ksim: after recovery, %s/%d has replicas %v but ISR %v", m.Topic, m.Partition, p.Replicas, p.ISR)
	}
}

func (m *Machine) run(t *rapid.T, step string) {
	t.Helper()
	t.Logf("ksim: %s", step)
	if err := m.Cluster.Run(t.Context(), step); err != nil {
		t.Fatalf("ksim: %v", err)
	}
}

func (m *Machine) survey(t *rapid.T) *chaos.Scene {
	t.Helper()
	p := m.Cluster.Partition(m.Topic, m.Partition)
	if len(p.Replicas) == 0 {
		t.Fatalf("ksim: the machine's partition, %q/%d, does not exist", m.Topic, m.Partition)
	}
	scene := &chaos.Scene{Faulty: m.faulty, Topic: m.Topic, Partition: int(m.Partition), Leader: p.Leader,
		Replicas: p.Replicas, ISR: p.ISR}
	controller := m.Cluster.Controller()
	scene.Controller, scene.Features = controller.State, levels(controller.Features)
	for _, b := range m.Cluster.Brokers() {
		scene.Brokers = append(scene.Brokers, chaos.Broker{
			ID: b.ID, State: b.State, DiskFailed: b.DiskFailed, Release: b.KafkaVersion,
		})
	}
	return scene
}

type levels map[string]int16

func (l levels) FeatureLevel(name string) int16 { return l[name] }
