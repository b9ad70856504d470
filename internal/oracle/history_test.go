package oracle

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/simclient"
)

// history is what the clients of one cluster did and were told. They talk to the cluster through it.
type history struct {
	*core.Cluster
	// disguised makes the clients tell the audit no more than real ones do.
	disguised bool
	// overshoot is how far past its position a disguised consumer commits.
	overshoot int64
	logs      map[partition]*logs
	messages  []*message
	// attempts are found by the first of their bytes, which a log keeps without copying them. That
	// tells equal records apart by something that is not on the wire.
	attempts map[*byte]*attempt
	// unseen are those that no leader has stored so far.
	unseen         []*attempt
	transactions   []*transaction
	forgotten      []*transaction // by a `clear`
	byContent      map[string][]*message
	unansweredEnds map[string]int
	fetches        []fetch
	commits        []*commit
	running        [8]bool // by broker, at the last look
	// ticks orders all of these. clearedAt is that of the last `clear`.
	ticks, clearedAt int
}

type partition struct {
	topic string
	index int32
}

// message is a record that an application handed to its producer, once.
type message struct {
	partition
	producer    *producer
	transaction *transaction // nil outside one
	// firstSent is the tick of its first attempt.
	firstSent    int
	attempts     int
	acknowledged bool
	// content includes the client id and the partition. Only a disguise sets it.
	content string
}

// mayBeRetry reports whether it is a later one of some equal messages, of which all but the last met a failure. On the
// wire that is a retry by the application, or by a client that stamps its retries anew.
func (m *message) mayBeRetry() bool {
	equal := m.producer.byContent[m.content]
	succeeded := func(other *message) bool { return other.acknowledged && other.attempts == 1 }
	return slices.Index(equal, m) > 0 && !slices.ContainsFunc(equal[:len(equal)-1], succeeded)
}

type attempt struct {
	partition
	batch        *batch.Batch
	messages     []*message
	acknowledged bool
}

// transaction is one as its application sees it.
type transaction struct {
	messages                                []*message
	hasOffsets                              bool
	askedCommit, toldCommitted, toldAborted bool
	// followsUnansweredEnd says that an earlier EndTxn of its transactional id may still have been on its way.
	followsUnansweredEnd bool
}

// fetch is one record that reached a consumer.
type fetch struct {
	entry
	tick          int
	client, group string
	// asked is false for one that came before the offset of the fetch, in the same batch.
	asked bool
}

// commit is one attempt to commit an offset.
type commit struct {
	partition
	client, group string
	offset        int64
	byMember      bool
	transaction   *transaction // nil outside one
	// accepted is 0 unless it was.
	sent, accepted int
	// held is what the leader had as it was accepted.
	held []entry
}

func newHistory(c *core.Cluster, disguised bool) *history {
	return &history{Cluster: c, disguised: disguised, logs: map[partition]*logs{}, attempts: map[*byte]*attempt{}, byContent: map[string][]*message{}, unansweredEnds: map[string]int{}}
}

func (h *history) Dial(broker int32, peer core.Peer) (core.Line, error) {
	line, err := h.Cluster.Dial(broker, peer)
	if err != nil || !h.disguised {
		return line, err
	}
	return disguise{line, h.overshoot}, nil
}

type disguise struct {
	core.Line
	overshoot int64
}

func (d disguise) Submit(r *core.Request) {
	r.Origin, r.Parcels = nil, nil
	if commit, ok := r.Body.(*kmsg.OffsetCommitRequest); ok {
		for i := range commit.Topics[0].Partitions {
			commit.Topics[0].Partitions[i].Offset += d.overshoot
		}
	}
	d.Line.Submit(r)
}

// lacksBroker reports whether one is not running, as when it refuses to start after a downgrade.
func (h *history) lacksBroker() (lacks bool) {
	h.EachBroker(func(_ int32, state, _ string, _ bool) { lacks = lacks || state != "running" })
	return lacks
}

func (h *history) tick() int {
	h.ticks++
	return h.ticks
}

// forget begins a new account. The logs still hold, or have deleted, the records of the old one.
func (h *history) forget() {
	h.look()
	h.forgotten = append(h.forgotten, h.transactions...)
	h.messages, h.transactions, h.fetches, h.commits = nil, nil, nil, nil
	h.byContent, h.clearedAt = map[string][]*message{}, h.tick()
}

// isForgotten reports whether it was first sent before the last `clear`.
func (m *message) isForgotten() bool { return m.firstSent < m.producer.clearedAt }

type producer struct {
	*history
	simclient.ProducerSettings
	byOrdinal map[int]*message
	open      *transaction
}

func (h *history) ProducerStarts(s simclient.ProducerSettings) simclient.ProducerWitness {
	return &producer{history: h, ProducerSettings: s, byOrdinal: map[int]*message{}}
}

func (p *producer) transaction() *transaction {
	if p.open == nil && p.Transaction.ID != "" {
		p.open = &transaction{followsUnansweredEnd: p.unansweredEnds[p.Transaction.ID] > 0}
		p.transactions = append(p.transactions, p.open)
	}
	return p.open
}

func (p *producer) newMessage(to partition) *message {
	m := &message{partition: to, producer: p, transaction: p.transaction(), firstSent: p.tick()}
	if p.messages = append(p.messages, m); m.transaction != nil {
		m.transaction.messages = append(m.transaction.messages, m)
	}
	return m
}

func (p *producer) Ships(topic string, index int32, ordinals []int, wire []byte) func(int16) {
	a := &attempt{partition: partition{topic, index}, batch: batch.Split(wire)[0]}
	p.attempts[&wire[0]], p.unseen = a, append(p.unseen, a)
	for _, n := range ordinals {
		if p.byOrdinal[n] == nil {
			p.byOrdinal[n] = p.newMessage(a.partition)
		}
		p.byOrdinal[n].attempts++
		a.messages = append(a.messages, p.byOrdinal[n])
	}
	if p.disguised {
		p.noteEquals(a)
	}
	return func(refusal int16) {
		a.acknowledged = refusal == code.None
		for _, m := range a.messages {
			m.acknowledged = m.acknowledged || a.acknowledged
		}
	}
}

func (p *producer) noteEquals(a *attempt) {
	for i, r := range a.batch.StoredRecords() {
		if m := a.messages[i]; m.attempts == 1 {
			m.content = fmt.Sprintf("%q %v %q %q %q", p.ClientID, a.partition, r.Key, r.Value, r.Headers)
			p.byContent[m.content] = append(p.byContent[m.content], m)
		}
	}
}

func (p *producer) Commits(group string, positions []simclient.Position) func() {
	p.transaction().hasOffsets = true
	return p.commit(commit{client: p.ClientID, group: group, transaction: p.transaction()}, positions)
}

func (p *producer) Ends(commit bool) func() {
	t := p.transaction()
	t.askedCommit = t.askedCommit || commit
	p.unansweredEnds[p.Transaction.ID]++
	return func() {
		p.unansweredEnds[p.Transaction.ID]--
		t.toldCommitted, t.toldAborted, p.open = commit, !commit, nil
	}
}

type consumer struct {
	*history
	simclient.ConsumerSettings
}

func (h *history) ConsumerStarts(s simclient.ConsumerSettings) simclient.ConsumerWitness {
	return consumer{h, s}
}

func (c consumer) Fetched(index int32, offset int64, batches []*batch.Batch) {
	if len(batches) == 0 {
		return
	}
	c.look()
	l := c.logsOf(partition{c.Topic, index})
	l.see(batches)
	for _, e := range l.entries(readBack{batches: batches}) {
		if !e.IsControl() {
			c.fetches = append(c.fetches, fetch{e, c.tick(), c.ClientID, c.Group, e.offset >= offset})
		}
	}
}

func (c consumer) Commits(group string, positions []simclient.Position) func() {
	positions = slices.Clone(positions)
	for i := range positions {
		positions[i].Offset += c.overshoot
	}
	byMember := c.Topic != "" && c.Partition == simclient.AnyPartition
	return c.commit(commit{client: c.ClientID, group: group, byMember: byMember}, positions)
}

func (h *history) commit(terms commit, positions []simclient.Position) (accepted func()) {
	var commits []*commit
	for _, p := range positions {
		terms.partition, terms.offset, terms.sent = partition{p.Topic, p.Partition}, p.Offset, h.tick()
		commits = append(commits, new(terms))
	}
	h.commits = append(h.commits, commits...)
	return func() {
		h.look()
		for _, c := range commits {
			c.accepted = h.tick()
			if l := h.logsOf(c.partition); l.led {
				c.held = l.entries(l.elected)
			}
		}
	}
}

func (h *history) messageAt(e entry) *message {
	return h.attempts[&e.Bytes[0]].messages[e.offset-e.Base]
}
