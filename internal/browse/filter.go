package browse

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/serde"
)

// Filter keeps the records that contain a text, in any case. The empty text keeps all, and markers too.
type Filter struct {
	Text string
	// In is "key", "value" or "header", or empty for all three. A header reads as NAME=VALUE.
	In string
}

type matcher struct {
	Filter
	topic   *Topic
	lower   []byte
	words   [][]byte // of lower
	isASCII bool
	// spelled is what the text stands for, if it is 0x and hexadecimal digits.
	spelled        []byte
	atKey, atValue serde.Glance
	// scratch is reused, as a search looks at millions of records.
	scratch []byte
}

func newMatcher(f Filter, topic *Topic) *matcher {
	lower := []byte(strings.ToLower(f.Text))
	m := &matcher{
		Filter: f, topic: topic, lower: lower, words: serde.Words(lower), isASCII: utf8.RuneCount(lower) == len(lower),
		atKey: topic.codec.Glance(topic.name, "key"), atValue: topic.codec.Glance(topic.name, "value"),
	}
	if digits, ok := strings.CutPrefix(string(lower), "0x"); ok {
		if spelled, err := hex.DecodeString(digits); err == nil {
			m.spelled = spelled
		}
	}
	return m
}

func (m *matcher) matches(r stored) bool {
	switch {
	case m.Text == "":
		return true
	case r.batch().IsControl():
		return false
	}
	return m.covers("header") && slices.ContainsFunc(r.Headers, m.inHeader) ||
		m.covers("key") && m.inPart(m.atKey, r.Key, batch.Record{Key: r.Key, Headers: r.Headers}) ||
		m.covers("value") && m.inPart(m.atValue, r.Value, batch.Record{Value: r.Value, Headers: r.Headers})
}

func (m *matcher) covers(part string) bool { return m.In == "" || m.In == part }

func (m *matcher) inHeader(h kmsg.Header) bool {
	m.scratch = append(append(append(m.scratch[:0], h.Key...), '='), h.Value...)
	return m.inBytes(m.scratch) || m.inText(m.scratch)
}

// inPart decodes a record, which has nothing but the data and its headers, only if a glance shows all of the words.
func (m *matcher) inPart(glance serde.Glance, data []byte, alone batch.Record) bool {
	if data == nil || m.inBytes(data) {
		return data != nil
	}
	var sure bool
	if m.scratch, sure = glance(m.scratch[:0], data, alone.Headers); sure && len(m.scratch) == 0 {
		return m.inText(data)
	} else if sure {
		seen := m.fold(m.scratch)
		if slices.ContainsFunc(m.words, func(word []byte) bool { return !bytes.Contains(seen, word) }) {
			return false
		}
	}
	if decoded := cmp.Or(m.topic.codec.Decode(m.topic.name, alone)); decoded != nil {
		data = decoded.JSON
	}
	return m.inText(data)
}

func (m *matcher) inBytes(data []byte) bool {
	return len(m.spelled) > 0 && bytes.Contains(data, m.spelled)
}

func (m *matcher) inText(data []byte) bool {
	m.scratch = append(m.scratch[:0], data...)
	return bytes.Contains(m.fold(m.scratch), m.lower)
}

// fold lowers the case of a text, which it may overwrite. For a search in ASCII it takes eight bytes at a time.
func (m *matcher) fold(text []byte) []byte {
	if !m.isASCII {
		return bytes.ToLower(text)
	}
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	rest := text
	for ; len(rest) >= 8; rest = rest[8:] {
		eight := binary.LittleEndian.Uint64(rest)
		low := eight &^ tops
		capitals := (low + (0x80-'A')*ones) &^ (low + (0x80-'Z'-1)*ones) &^ eight & tops
		binary.LittleEndian.PutUint64(rest, eight|capitals>>2)
	}
	for i, c := range rest {
		if 'A' <= c && c <= 'Z' {
			rest[i] += 'a' - 'A'
		}
	}
	return text
}
