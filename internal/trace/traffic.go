package trace

import "github.com/ksim/ksim/internal/clock"

// traffic is a Write or an Answer in less than half the room of an Event.
type traffic struct {
	*flow
	at       clock.Time
	sequence uint64
	offset   int64
	count    int32
	code     int16
	kind     Kind
}

// flow is what a producer's successive writes to a partition have in common.
type flow struct {
	topic, client            string
	broker, partition, epoch int32
	acks                     int16
}

// flowsInTurn is how far back an equal flow is sought.
const flowsInTurn = 16

func (l *Log) addTraffic(e *Event) {
	r := &l.traffic
	wanted := flow{e.Topic, e.Note, e.Broker, e.Partition, e.Epoch, e.Acks}
	var shared *flow
	for back := 1; shared == nil && back <= min(r.size(), flowsInTurn); back++ {
		if earlier := r.at(r.added - back).flow; *earlier == wanted {
			shared = earlier
		}
	}
	if shared == nil {
		shared = new(wanted)
	}
	if r.size() == Capacity {
		r.dropOldest()
	}
	*r.push() = traffic{shared, e.At, e.sequence, e.Offset, int32(e.End - e.Offset), e.Code, e.Kind}
}

func (t *traffic) event() Event {
	return Event{
		At: t.at, Kind: t.kind, Acks: t.acks, Code: t.code, Broker: t.broker, Partition: t.partition, Epoch: t.epoch,
		Offset: t.offset, End: t.offset + int64(t.count), Topic: t.topic, Note: t.client, sequence: t.sequence,
	}
}

func appendTraffic(events []Event, all []traffic) []Event {
	for i := range all {
		events = append(events, all[i].event())
	}
	return events
}
