package registry

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/serde"
	"github.com/ksim/ksim/internal/suggest"
)

// The wire format begins with one of these bytes, and then the schema's id or GUID. That beginning may also stand in
// a header.
const (
	idMagic, idLength     = 0, 4
	guidMagic, guidLength = 1, 16
)

// Encode implements serde.Codec.
func (s *store) Encode(with serde.Choice, text []byte) ([]byte, error) {
	st := s.state.Load()
	v, err := st.chosen(with)
	if err != nil {
		return nil, err
	}
	parsed, err := st.schemaOf(v)
	if err != nil {
		return nil, err
	}
	payload, err := parsed.Encode(text, with.Message)
	// A seed file and a step give a string without its quotes. An object that does not fit is a mistake, and no string.
	if isObject := json.Valid(text) && strings.HasPrefix(strings.TrimSpace(string(text)), "{"); err != nil &&
		!isObject && utf8.Valid(text) {
		if asString, stringErr := parsed.Encode(mustMarshal(string(text)), with.Message); stringErr == nil {
			payload, err = asString, nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("it does not fit version %d of %s: %w", v.Number, v.Subject, err)
	}
	return append(binary.BigEndian.AppendUint32([]byte{idMagic}, uint32(v.ID)), payload...), nil
}

func (s *state) chosen(with serde.Choice) (*version, error) {
	subject := s.dealias(qualify("", with.Subject))
	switch v, err := s.find(subject, cmp.Or(with.Version, latest), onlyLive); {
	case !hasCode(err, subjectNotFound):
		return v, err
	case len(s.subjectNames(anyContext, onlyLive)) == 0:
		return nil, fmt.Errorf("there is no subject %.300q, nor any other yet; the step schema registers one", subject)
	}
	return nil, fmt.Errorf("there is no subject %.300q%s", subject,
		suggest.Hint(subject, s.subjectNames(anyContext, onlyLive)))
}

// Decode implements serde.Codec.
func (s *store) Decode(topic string, r batch.Record) (key, value *serde.Decoded) {
	st := s.state.Load()
	return st.decode(topic, "key", r.Key, r.Headers), st.decode(topic, "value", r.Value, r.Headers)
}

func (s *state) decode(topic, part string, data []byte, headers []kmsg.Header) *serde.Decoded {
	if data == nil {
		return nil
	}
	v, payload := s.writerOf(topic+"-"+part, withNamingHeader(serde.IDHeader(part), data, headers))
	// A key that is a plain 64-bit number also starts with zeros, and could pass for one with a value's schema.
	if v == nil || part == "key" && !slices.ContainsFunc(s.holders[schemaID{contextOf(v.Subject), v.ID}], mayBeForKeys) {
		return nil
	}
	parsed, err := s.schemaOf(v)
	if err != nil {
		return nil
	}
	text, err := parsed.Decode(payload)
	if err != nil {
		return nil
	}
	return &serde.Decoded{JSON: text, ID: v.ID, Version: v.Number, Subject: v.Subject, Message: parsed.MessageOf(payload)}
}

func mayBeForKeys(v *version) bool { return !strings.HasSuffix(v.Subject, "-value") }

// withNamingHeader puts the beginning that names a schema before the data, if a header has it.
func withNamingHeader(name string, data []byte, headers []kmsg.Header) []byte {
	for _, h := range slices.Backward(headers) {
		if h.Key == name {
			return slices.Concat(h.Value, data)
		}
	}
	return data
}

// namingLength is that of the beginning which may name a schema, or 0.
func namingLength(data []byte) int {
	switch {
	case len(data) > idLength && data[0] == idMagic:
		return 1 + idLength
	case len(data) > guidLength && data[0] == guidMagic:
		return 1 + guidLength
	}
	return 0
}

// writerOf returns nil unless the data begins by naming a schema that is registered.
func (s *state) writerOf(subject string, data []byte) (_ *version, payload []byte) {
	switch namingLength(data) {
	case 1 + idLength:
		v, _ := s.withID(int32(binary.BigEndian.Uint32(data[1:])), subject)
		return v, data[1+idLength:]
	case 1 + guidLength:
		found, _ := s.withGUID(formatGUID([guidLength]byte(data[1:])))
		return last(found), data[1+guidLength:]
	}
	return nil, nil
}
