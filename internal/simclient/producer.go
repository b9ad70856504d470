package simclient

import (
	"cmp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
)

// AnyPartition leaves the choice to the key or, without one, to the partitions' turn.
const AnyPartition = -1

// ProducerSettings are those of a real producer.
type ProducerSettings struct {
	ClientID   string
	Acks       int16
	Retries    int
	Idempotent bool
	// Addresses makes it connect only to the addresses that it has learnt.
	Addresses bool
	// InFlight limits the unanswered requests on a connection.
	InFlight int
	// Timeout is delivery.timeout.ms and max.block.ms: how long a record or a call is tried for in all.
	Timeout, RequestTimeout time.Duration
	Transaction             TransactionSettings
}

// Message is a record to produce.
type Message struct {
	Topic      string
	Partition  int32
	Key, Value []byte
	Headers    []kmsg.Header
	// Done is called once with what became of it.
	Done func(Delivery)
}

// Delivery is what became of a message.
type Delivery struct {
	// Error is code.None, or the last thing that went wrong before the producer gave up.
	Error     int16
	Partition int32
	// Offset is -1 if no broker told it.
	Offset  int64
	Retries int
}

// Producer writes records. It costs nothing while it has none.
type Producer struct {
	client
	settings ProducerSettings
	witness  ProducerWitness
	// sent counts the messages.
	sent int

	// unplaced are the messages whose topic's partitions are not known yet.
	unplaced []accepted
	lanes    []*lane
	lastSend clock.Time

	// identity has the id -1 until a broker has given one.
	identity     batch.Producer
	identifying  backoff
	awaitsID     bool
	identityFail int16

	transactor *transactor // nil without a transactional id
}

type accepted struct {
	Message
	at      clock.Time
	ordinal int
}

// NewProducer returns a producer that has not connected yet.
func NewProducer(cluster Cluster, settings ProducerSettings) *Producer {
	p := &Producer{settings: settings, witness: witnessOf(cluster).ProducerStarts(settings),
		identity: batch.Producer{ID: -1, Epoch: -1}}
	if settings.Transaction.ID != "" {
		p.transactor = newTransactor(p)
	}
	p.start(cluster, settings.ClientID, settings.RequestTimeout, p.work)
	if settings.Addresses {
		p.addresses = newAddressBook(cluster)
	}
	return p
}

// Send queues a message. Those of one instant share batches.
func (p *Producer) Send(m Message) {
	if p.now()-p.lastSend >= metadataMaxAge { // a real client forgets the topics it has not used
		for _, t := range p.topics {
			t.leaders = nil
		}
	}
	p.lastSend, p.sent = p.now(), p.sent+1
	p.unplaced = append(p.unplaced, accepted{m, p.now(), p.sent})
	p.wake()
}

// Close ends the producer at once, and gives up every unfinished message. An open transaction stays open.
func (p *Producer) Close() {
	p.Crash()
	p.shutDown()
}

// Crash gives up every unfinished message at once, and starts over as a new process would. A
// transactional producer is closed instead.
func (p *Producer) Crash() {
	for _, l := range p.links {
		l.close()
	}
	for _, m := range p.unplaced {
		m.Done(Delivery{Error: code.NetworkException, Partition: m.Partition, Offset: -1})
	}
	for _, lane := range p.lanes {
		for len(lane.parcels) > 0 {
			lane.parcels[0].finish(code.NetworkException, -1)
		}
	}
	p.unplaced, p.lanes, p.topics, p.lookup = nil, nil, nil, nil
	p.identity.ID, p.awaitsID, p.origin = -1, false, new(core.Origin)
	p.witness = witnessOf(p.cluster).ProducerStarts(p.settings)
}

func (p *Producer) work() {
	p.unplaced = slices.DeleteFunc(p.unplaced, p.place)
	for _, lane := range p.lanes {
		lane.expire()
	}
	if p.transactor != nil {
		p.transactor.work()
	}
	for p.sendRound() {
	}
}

// place puts a message into its partition's lane or fails it, and reports whether it did either.
func (p *Producer) place(m accepted) bool {
	t := p.topic(m.Topic)
	if len(t.leaders) > max(0, int(m.Partition)) {
		p.lane(t, p.partitionFor(t, m.Message)).add(m)
		return true
	}
	p.stale = true
	if (t.refusal == code.None || retriable(t.refusal)) && !p.reached(m.at+p.settings.Timeout) {
		return false
	}
	if len(t.leaders) > 0 {
		m.Done(Delivery{Error: code.UnknownTopicOrPartition, Partition: m.Partition, Offset: -1})
	} else {
		m.Done(Delivery{Error: cmp.Or(t.refusal, code.RequestTimedOut), Partition: m.Partition, Offset: -1})
	}
	return true
}

func (p *Producer) partitionFor(t *topic, m Message) int32 {
	switch {
	case m.Partition != AnyPartition:
		return m.Partition
	case m.Key != nil:
		return batch.PartitionOf(m.Key, len(t.leaders))
	}
	for range t.leaders {
		if t.turn++; t.leaders[(t.turn-1)%len(t.leaders)].broker != metadata.NoBroker {
			break
		}
	}
	return int32((t.turn - 1) % len(t.leaders))
}

func (p *Producer) lane(t *topic, partition int32) *lane {
	for _, l := range p.lanes {
		if l.topic == t && l.partition == partition {
			return l
		}
	}
	l := &lane{producer: p, topic: t, partition: partition, next: batch.Producer{ID: -1}, broken: true}
	p.lanes = append(p.lanes, l)
	return l
}

// shipment is one Produce request: at most one parcel of each partition that a broker leads.
type shipment struct {
	link    *link
	parcels []*parcel
	request kmsg.ProduceRequest
	// room saves allocations for a shipment of one parcel.
	room struct {
		parcels  [1]*parcel
		topics   [1]kmsg.ProduceRequestTopic
		accounts [1]*core.Parcel
	}
}

func newShipment(to *link) *shipment {
	s := &shipment{link: to}
	s.parcels, s.request.Topics = s.room.parcels[:0], s.room.topics[:0]
	return s
}

// sendRound sends each broker at most one request, and reports whether there was any.
func (p *Producer) sendRound() bool {
	shipments := make([]*shipment, 0, 4)
	for _, lane := range p.lanes {
		next, l := lane.ready()
		if next == nil {
			continue
		}
		i := slices.IndexFunc(shipments, func(s *shipment) bool { return s.link == l })
		if i < 0 {
			i, shipments = len(shipments), append(shipments, newShipment(l))
		}
		shipments[i].parcels = append(shipments[i].parcels, next)
	}
	for _, s := range shipments {
		p.ship(s)
	}
	return len(shipments) > 0
}

func (p *Producer) ship(s *shipment) {
	request := &s.request
	request.Version, request.Acks, request.TimeoutMillis = 12, p.settings.Acks, int32(p.requestTimeout.Milliseconds())
	if t := p.transactor; t != nil {
		request.Version, request.TransactionID = t.pick(11, 12), &t.own.key
	}
	accounts := s.room.accounts[:0]
	for _, parcel := range s.parcels {
		name := parcel.lane.topic.name
		i := slices.IndexFunc(request.Topics, func(t kmsg.ProduceRequestTopic) bool { return t.Topic == name })
		if i < 0 {
			i, request.Topics = len(request.Topics), append(request.Topics, kmsg.ProduceRequestTopic{Topic: name})
		}
		request.Topics[i].Partitions = append(request.Topics[i].Partitions,
			kmsg.ProduceRequestTopicPartition{Partition: parcel.lane.partition, Records: parcel.depart()})
		before := 0
		for _, t := range request.Topics[:i+1] {
			before += len(t.Partitions)
		}
		accounts = slices.Insert(accounts, before-1, &parcel.account)
	}
	if p.settings.Acks != 0 {
		s.link.send(request, p.requestTimeout, s, accounts...)
		return
	}
	s.link.send(request, 0, nil, accounts...)
	for _, parcel := range s.parcels {
		parcel.answered(code.None, -1)
	}
}

func (s *shipment) receive(reply core.Reply, failure int16) {
	response, _ := reply.Body.(*kmsg.ProduceResponse)
	for _, parcel := range s.parcels {
		if failure != code.None {
			parcel.answered(failure, -1)
			continue
		}
		lane := parcel.lane
		t := &response.Topics[slices.IndexFunc(response.Topics, func(t kmsg.ProduceResponseTopic) bool {
			return t.Topic == lane.topic.name
		})]
		result := &t.Partitions[slices.IndexFunc(t.Partitions, func(p kmsg.ProduceResponseTopicPartition) bool {
			return p.Partition == lane.partition
		})]
		parcel.answered(result.ErrorCode, result.BaseOffset)
		if hint := result.CurrentLeader; result.ErrorCode != code.None && hint.LeaderID >= 0 &&
			lane.topic.isNewer(lane.partition, hint.LeaderEpoch) &&
			lane.topic.follow(lane.partition, leader{hint.LeaderID, hint.LeaderEpoch}) {
			parcel.retry = backoff{}
		}
	}
}

// identified reports whether the producer has an id, and otherwise asks for one.
func (p *Producer) identified() bool {
	if p.identity.ID >= 0 || p.awaitsID || !p.reached(p.identifying.until) {
		return p.identity.ID >= 0
	}
	l := p.anyLink()
	if p.awaitsID = l != nil; l == nil {
		return false
	}
	request := &kmsg.InitProducerIDRequest{Version: 4, TransactionTimeoutMillis: -1, ProducerID: -1, ProducerEpoch: -1}
	ask(l, request, func(response *kmsg.InitProducerIDResponse, failure int16) {
		if failure == code.None {
			failure = response.ErrorCode
		}
		if p.awaitsID, p.identityFail = false, failure; failure == code.None {
			p.identity = batch.Producer{ID: response.ProducerID, Epoch: response.ProducerEpoch}
		} else {
			p.identifying.fail(p.now(), retryBackoff)
		}
	})
	return false
}
