package browse

import (
	"bytes"
	"encoding/hex"
	"strings"
	"unicode/utf8"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/serde"
)

// How much of a record a page shows.
const (
	previewBytes   = 300
	previewHeaders = 5
)

// Record is a record as the live page reads it.
type Record struct {
	// TopicID and Epoch tell it from other records that have had its offset.
	TopicID     []byte   `json:"topicId"`
	Partition   int32    `json:"partition"`
	Offset      int64    `json:"offset"`
	Epoch       int32    `json:"epoch"`
	Timestamp   int64    `json:"timestamp"`
	Key         *Part    `json:"key"`
	Value       *Part    `json:"value"`
	Headers     []Header `json:"headers"`
	HeaderCount int      `json:"headerCount"`
	// Marker is "commit" or "abort" for the end of a transaction.
	Marker string `json:"marker,omitempty"`
	// Transaction is "committed", "aborted" or "open" for a record in one, as far as this log tells.
	Transaction string `json:"transaction,omitempty"`
	// AboveWatermark is never set on an offline replica, which has only an old checkpoint of its high watermark.
	AboveWatermark bool `json:"aboveWatermark,omitempty"`
	Corrupt        bool `json:"corrupt,omitempty"`
}

// Header is a record's header.
type Header struct {
	Name  string `json:"name"`
	Value *Part  `json:"value"`
}

// Part is a key or a value that is not null.
type Part struct {
	Size int `json:"size"`
	// Preview is its start: decoded if it has a schema, and in hexadecimal if it is binary.
	Preview string  `json:"preview"`
	Binary  bool    `json:"binary,omitempty"`
	Schema  *Schema `json:"schema,omitempty"`
	// Bytes and Decoded are in a whole record only.
	Bytes   []byte `json:"bytes,omitempty"`
	Decoded string `json:"decoded,omitempty"`
}

// Schema names the one that decodes a part.
type Schema struct {
	ID      int32  `json:"id"`
	Subject string `json:"subject"`
	Version int32  `json:"version"`
}

func (t *Topic) describe(r stored, whole bool) Record {
	b := r.batch()
	shown := Record{
		TopicID: t.id[:], Partition: r.log.Partition, Offset: r.Offset, Epoch: b.LeaderEpoch(), Timestamp: r.Timestamp,
		Headers: []Header{}, HeaderCount: len(r.Headers), Corrupt: b.IsDamaged(),
		AboveWatermark: !r.log.Offline && r.Offset >= r.log.view.HighWatermark,
	}
	if marker, ok := b.Marker(); ok {
		if shown.Marker = "abort"; marker.Commit {
			shown.Marker = "commit"
		}
		return shown
	}
	if b.IsTransactional() {
		shown.Transaction = r.log.outcome(r.index)
	}
	key, value := t.codec.Decode(t.name, *r.Record)
	shown.Key, shown.Value = partOf(r.Key, key, whole), partOf(r.Value, value, whole)
	for i, h := range r.Headers {
		if i == previewHeaders && !whole {
			break
		}
		name := h.Key
		if !whole {
			name = preview([]byte(name), false)
		}
		shown.Headers = append(shown.Headers, Header{name, partOf(h.Value, nil, whole)})
	}
	return shown
}

// outcome tells how the transaction of a batch stands. It is empty if compaction has emptied the marker.
func (l *replicaLog) outcome(index int) string {
	if l.outcomes == nil {
		l.outcomes = batch.OutcomesAmong(l.batches)
	}
	return outcomeWords[l.outcomes[index]]
}

var outcomeWords = map[batch.Outcome]string{batch.Open: "open", batch.Committed: "committed", batch.Aborted: "aborted"}

func partOf(data []byte, decoded *serde.Decoded, whole bool) *Part {
	if data == nil {
		return nil
	}
	isControl := func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' && r != '\r' }
	p := &Part{Size: len(data), Binary: !utf8.Valid(data) || bytes.ContainsFunc(data, isControl)}
	if p.Preview = preview(data, p.Binary); whole {
		p.Bytes = data
	}
	if decoded != nil {
		p.Preview, p.Schema = preview(decoded.JSON, false), &Schema{decoded.ID, decoded.Subject, decoded.Version}
		if whole {
			p.Decoded = string(decoded.JSON)
		}
	}
	return p
}

func preview(data []byte, binary bool) string {
	start := data[:min(len(data), previewBytes)]
	text := strings.ToValidUTF8(string(start), "") // the cut may split a character
	if binary {
		text = "0x" + hex.EncodeToString(start)
	}
	if len(start) < len(data) {
		text += "…"
	}
	return text
}
