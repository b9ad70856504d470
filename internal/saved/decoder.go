package saved

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/replication"
)

// decoder follows a file's commits.
type decoder struct {
	cluster  []byte // only the last is parsed, as with layouts
	topics   map[topicID]*topicJSON
	logs     map[replicaName]*readLog
	counters counters
	// fresh holds the batches of the entries. Replicas have taken those before the index taken.
	fresh []*batch.Batch
	taken int
	// unused saves a folder, which has an entry for nearly each batch, an allocation for each.
	unused   []batch.Batch
	prefixes []batchPrefix
}

type batchPrefix struct {
	flags  int32
	skew   time.Duration
	length int32
}

type replicaName struct {
	key    node.Key
	broker int32
}

type readLog struct {
	batches []*batch.Batch
	marks   replication.Marks
	layout  []byte
	// These are made from the above at the end.
	topic     string
	assembled *replication.Log
}

var errMalformed = errors.New("an entry is malformed")

// decode reads size bytes. It returns the state as of the last whole commit, and where that ends.
func decode(in io.Reader, size int64) (s *core.Snapshot, end int64, err error) {
	r := &entryReader{in: in, size: size}
	if err := r.readVersion(); err != nil {
		return nil, 0, err
	}
	d := &decoder{topics: map[topicID]*topicJSON{}, logs: map[replicaName]*readLog{}}
	if end, err = r.readCommits(d.apply); err != nil {
		return nil, 0, err
	}
	if end == 0 {
		return nil, 0, errTorn
	}
	if s, err = d.snapshot(); err != nil {
		return nil, 0, fmt.Errorf("it is damaged: %w", err)
	}
	return s, end, nil
}

func parseJSON(text []byte, value any) error {
	parser := json.NewDecoder(bytes.NewReader(text))
	parser.DisallowUnknownFields()
	return parser.Decode(value)
}

func (d *decoder) apply(e entry) error {
	body := &kbin.Reader{Src: e.body}
	switch e.kind {
	case clusterEntry:
		d.cluster = e.body
	case topicEntry:
		t := new(topicJSON)
		if err := parseJSON(e.body, t); err != nil {
			return err
		}
		d.topics[t.ID] = t
	case topicGoneEntry:
		delete(d.topics, body.Uuid())
	case batchesEntry:
		return d.readBatches(body)
	case replicaEntry:
		return d.readReplica(body)
	case replicaGoneEntry:
		delete(d.logs, readReplicaName(body))
	case commitEntry:
		d.counters = counters{
			body.Varlong(), body.Varlong(), time.Duration(body.Varlong()), time.Duration(body.Varlong()),
			body.Varlong(), body.Varlong(),
		}
	default:
		return fmt.Errorf("there is no entry of the kind %q", byte(e.kind))
	}
	if !body.Ok() {
		return errMalformed
	}
	return nil
}

func readReplicaName(body *kbin.Reader) replicaName {
	return replicaName{node.Key{TopicID: body.Uuid(), Index: body.Varint()}, body.Varint()}
}

// readBatches leaves the bytes where they are.
func (d *decoder) readBatches(body *kbin.Reader) error {
	count := int(body.Varint())
	if count < 1 || count > len(body.Src) {
		return errMalformed
	}
	d.prefixes = d.prefixes[:0]
	for range count {
		d.prefixes = append(d.prefixes, batchPrefix{body.Varint(), time.Duration(body.Varlong()), body.Varint()})
	}
	if d.taken == len(d.fresh) {
		d.fresh, d.taken = d.fresh[:0], 0
	}
	if len(d.unused) < count {
		d.unused = make([]batch.Batch, max(count, 32))
	}
	for _, p := range d.prefixes {
		b := &d.unused[0]
		d.unused, b.Skew = d.unused[1:], p.skew
		if !b.Hold(body.Span(int(p.length))) || p.flags&^damagedFlag != 0 {
			return errMalformed
		}
		if p.flags == damagedFlag {
			if _, err := b.Records(); err != nil || b.Count() == 0 {
				return errMalformed
			}
			b = b.Damage()
		}
		d.fresh = append(d.fresh, b)
	}
	return nil
}

func (d *decoder) readReplica(body *kbin.Reader) error {
	name := readReplicaName(body)
	log := d.logs[name]
	if log == nil {
		log = new(readLog)
		d.logs[name] = log
	}
	log.marks = replication.Marks{End: body.Varlong(), HighWatermark: body.Varlong(), Modified: body.Varlong()}
	var batches []*batch.Batch
	for i := range body.Varint() {
		r := run{body.Varint(), int(body.Varint()), int(body.Varint())}
		r.broker = swapRunSource(r.broker)
		var source []*batch.Batch
		if r.broker == fromEntries {
			source = d.fresh[d.taken:]
		} else if r.broker == name.broker {
			source = log.batches
		} else if other := d.logs[replicaName{name.key, r.broker}]; other != nil {
			source = other.batches
		}
		if r.index < 0 || r.count < 1 || r.index > len(source)-r.count {
			return errMalformed
		}
		if source = source[r.index:]; i == 0 && r.broker == name.broker && r.count == len(source) {
			batches = source // the usual append, which must not copy the list
		} else {
			if len(batches) == cap(batches) { // append alone grows a long list by a quarter, and so copies it often
				batches = slices.Grow(batches, len(batches))
			}
			batches = append(batches, source[:r.count]...)
		}
		if r.broker == fromEntries {
			d.taken += r.index + r.count
		}
	}
	if log.batches = batches; len(body.Src) > 0 {
		log.layout = body.Src
	}
	if !body.Ok() || log.layout == nil {
		return errMalformed
	}
	return nil
}

func (d *decoder) snapshot() (*core.Snapshot, error) {
	var cluster clusterJSON
	if err := parseJSON(d.cluster, &cluster); err != nil {
		return nil, fmt.Errorf("its description of the cluster: %w", err)
	}
	s, err := cluster.snapshot()
	if err != nil {
		return nil, err
	}
	c := d.counters
	s.Clock = core.Clock{Date: time.Unix(c.dateSeconds, c.dateNanos), Ahead: c.ahead, Lived: c.lived}
	s.Controller.Image.Offset, s.Controller.NextProducerID = c.metadataOffset, c.nextProducerID
	byName := func(a, b *topicJSON) int { return cmp.Compare(a.Name, b.Name) }
	for _, t := range slices.SortedFunc(maps.Values(d.topics), byName) {
		if err := t.addTo(s.Controller.Image); err != nil {
			return nil, err
		}
	}
	previous := new(readLog)
	for _, name := range slices.SortedFunc(maps.Keys(d.logs), replicaName.compare) {
		if !d.logs[name].equals(previous) { // replicas that are in step share the work, as a stored log never changes
			previous = d.logs[name]
		}
		if err := previous.addTo(s, name); err != nil {
			return nil, fmt.Errorf("a log of partition %d on broker %d: %w", name.key.Index, name.broker, err)
		}
	}
	s.Seal()
	return s, nil
}

func (n replicaName) compare(other replicaName) int {
	return cmp.Or(bytes.Compare(n.key.TopicID[:], other.key.TopicID[:]), cmp.Compare(n.key.Index, other.key.Index),
		cmp.Compare(n.broker, other.broker))
}

func (r *readLog) equals(other *readLog) bool {
	return r.marks == other.marks && bytes.Equal(r.layout, other.layout) && slices.Equal(r.batches, other.batches)
}

func (r *readLog) assemble() (err error) {
	var layout layoutJSON
	if err = parseJSON(r.layout, &layout); err == nil {
		r.topic = layout.Topic
		r.assembled, err = replication.Assemble(layout.Layout, r.marks, r.batches)
	}
	return err
}

func (r *readLog) addTo(s *core.Snapshot, name replicaName) error {
	if r.assembled == nil {
		if err := r.assemble(); err != nil {
			return err
		}
	}
	i := slices.IndexFunc(s.Disks, func(d node.Disk) bool { return d.Broker == name.broker })
	if i < 0 || metadata.CheckTopicName(r.topic) != nil {
		return errors.New("it has no broker or no topic")
	}
	replica := node.StoredReplica{Key: name.key, Topic: r.topic, Log: r.assembled}
	s.Disks[i].Replicas = append(s.Disks[i].Replicas, replica)
	return nil
}
