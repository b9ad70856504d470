package browse

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kmsg"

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
	isASCII bool
	// binary is what the text spells, if it is 0x and hexadecimal digits.
	binary []byte
	// folded and header are reused, as a search looks at millions of records.
	folded, header []byte
}

func newMatcher(f Filter, topic *Topic) *matcher {
	lower := strings.ToLower(f.Text)
	m := &matcher{Filter: f, topic: topic, lower: []byte(lower), isASCII: utf8.RuneCountInString(lower) == len(lower)}
	if digits, ok := strings.CutPrefix(lower, "0x"); ok {
		if binary, err := hex.DecodeString(digits); err == nil {
			m.binary = binary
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
	case m.covers("header") && slices.ContainsFunc(r.Headers, m.inHeader):
		return true
	case m.In == "header":
		return false
	}
	record := *r.Record
	if m.In == "key" {
		record.Value = nil // so that it is not decoded
	}
	key, value := m.topic.codec.Decode(m.topic.name, record)
	return m.covers("key") && m.inPart(r.Key, key) || m.covers("value") && m.inPart(r.Value, value)
}

func (m *matcher) covers(part string) bool { return m.In == "" || m.In == part }

func (m *matcher) inHeader(h kmsg.Header) bool {
	m.header = append(append(append(m.header[:0], h.Key...), '='), h.Value...)
	return m.inPart(m.header, nil)
}

func (m *matcher) inPart(data []byte, decoded *serde.Decoded) bool {
	if len(m.binary) > 0 && bytes.Contains(data, m.binary) {
		return true
	}
	if decoded != nil {
		data = decoded.JSON
	}
	if !m.isASCII {
		return bytes.Contains(bytes.ToLower(data), m.lower)
	}
	m.folded = append(m.folded[:0], data...)
	for i, c := range data {
		if 'A' <= c && c <= 'Z' {
			m.folded[i] += 'a' - 'A'
		}
	}
	return bytes.Contains(m.folded, m.lower)
}
