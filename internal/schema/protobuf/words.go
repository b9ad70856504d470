package protobuf

import (
	"bytes"
	"encoding/base64"
	"math"
	"strconv"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/ksim/ksim/internal/schema/source"
)

// AppendWords appends the words of a payload's JSON that the payload does not spell, and reports whether it could.
func (s *Schema) AppendWords(out, payload []byte) ([]byte, bool) {
	descriptor, body, err := s.messageAt(payload)
	if err != nil {
		return out, false
	}
	w := wordWalk{append(out, ",0,false,null"...)} // of fields that are left out
	ok := w.message(descriptor, body, 0)
	return w.out, ok
}

type wordWalk struct{ out []byte }

func (w *wordWalk) say(word string) { w.out = append(append(w.out, ','), word...) }

func (w *wordWalk) message(d protoreflect.MessageDescriptor, body []byte, depth int) bool {
	switch d.FullName() {
	case "google.protobuf.Any", "google.protobuf.Duration", "google.protobuf.FieldMask":
		return false
	case "google.protobuf.Timestamp":
		return w.timestamp(body)
	}
	if depth >= source.MaxDepth || len(w.out) > source.MaxPayload {
		return false
	}
	fields := d.Fields()
	for i := range fields.Len() {
		f := fields.Get(i)
		if w.say(f.TextName()); f.Kind() == protoreflect.EnumKind {
			w.say(string(f.Enum().Values().Get(0).Name()))
		}
	}
	// A map's value is there even if its entry leaves it out.
	if d.IsMapEntry() && fields.Get(1).Message() != nil && !w.message(fields.Get(1).Message(), nil, depth+1) {
		return false
	}
	var nested protowire.Number
	for len(body) > 0 {
		number, wireType, start := protowire.ConsumeTag(body)
		if start < 0 {
			return false
		}
		content, length := consumeContent(number, wireType, body[start:])
		if length < 0 {
			return false
		}
		body = body[start+length:]
		switch f := fields.ByNumber(number); {
		case f == nil && d.ExtensionRanges().Has(number), wireType == protowire.StartGroupType:
			return false
		case f == nil || !takes(f, wireType):
		case f.Kind() == protoreflect.MessageKind:
			// The parts of a message that comes twice are merged, which could make another timestamp.
			mayBeAgain := number <= nested && f.Cardinality() != protoreflect.Repeated
			if mayBeAgain || !w.message(f.Message(), content, depth+1) {
				return false
			}
			nested = max(nested, number)
		case !w.scalars(f, content):
			return false
		}
	}
	return true
}

func consumeContent(number protowire.Number, wireType protowire.Type, data []byte) (content []byte, length int) {
	if wireType == protowire.BytesType {
		return protowire.ConsumeBytes(data)
	}
	length = protowire.ConsumeFieldValue(number, wireType, data)
	return data[:max(length, 0)], length
}

func (w *wordWalk) scalars(f protoreflect.FieldDescriptor, content []byte) bool {
	kind := f.Kind()
	switch kind {
	case protoreflect.StringKind:
		w.out = source.AppendEscaped(w.out, content)
		return true
	case protoreflect.BytesKind:
		w.out = base64.StdEncoding.AppendEncode(append(w.out, ','), content)
		return true
	}
	for len(content) > 0 {
		bits, length := consumeNumber(kind, content)
		if w.out = append(w.out, ','); length < 0 || !w.number(f, bits) {
			return false
		}
		content = content[length:]
	}
	return true
}

func consumeNumber(kind protoreflect.Kind, content []byte) (bits uint64, length int) {
	switch family(kind) {
	case protoreflect.Fixed32Kind, protoreflect.FloatKind:
		narrow, length := protowire.ConsumeFixed32(content)
		return uint64(narrow), length
	case protoreflect.Fixed64Kind, protoreflect.DoubleKind:
		return protowire.ConsumeFixed64(content)
	}
	return protowire.ConsumeVarint(content)
}

func (w *wordWalk) number(f protoreflect.FieldDescriptor, bits uint64) bool {
	ok := true
	switch f.Kind() {
	case protoreflect.BoolKind:
		w.say(strconv.FormatBool(bits != 0))
	case protoreflect.FloatKind:
		w.out, ok = source.AppendPlainFloat(w.out, float64(math.Float32frombits(uint32(bits))), 32)
	case protoreflect.DoubleKind:
		w.out, ok = source.AppendPlainFloat(w.out, math.Float64frombits(bits), 64)
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		w.out = strconv.AppendUint(w.out, bits&math.MaxUint32, 10)
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		w.out = strconv.AppendUint(w.out, bits, 10)
	case protoreflect.Sint32Kind:
		w.out = strconv.AppendInt(w.out, protowire.DecodeZigZag(bits&math.MaxUint32), 10)
	case protoreflect.Sint64Kind:
		w.out = strconv.AppendInt(w.out, protowire.DecodeZigZag(bits), 10)
	case protoreflect.Int64Kind, protoreflect.Sfixed64Kind:
		w.out = strconv.AppendInt(w.out, int64(bits), 10)
	case protoreflect.EnumKind:
		if value := f.Enum().Values().ByNumber(protoreflect.EnumNumber(bits)); value != nil {
			w.say(string(value.Name()))
			break
		}
		fallthrough
	default:
		w.out = strconv.AppendInt(w.out, int64(int32(bits)), 10)
	}
	return ok
}

// timestamp spells the fraction of a second with 0, 3, 6 or 9 digits.
func (w *wordWalk) timestamp(body []byte) bool {
	var parts [3]uint64 // by field number: seconds and nanoseconds
	for len(body) > 0 {
		number, wireType, start := protowire.ConsumeTag(body)
		if start < 0 || wireType != protowire.VarintType || int(number) >= len(parts) {
			return false
		}
		value, length := protowire.ConsumeVarint(body[start:])
		if length < 0 {
			return false
		}
		parts[number], body = value, body[start+length:]
	}
	at := time.Unix(int64(parts[1]), int64(int32(parts[2]))).UTC()
	w.out = at.AppendFormat(append(w.out, ','), time.RFC3339Nano)
	if digits := len(w.out) - bytes.LastIndexByte(w.out, '.') - len(".Z"); at.Nanosecond() > 0 {
		w.out = append(w.out[:len(w.out)-1], "00Z"[2-(9-digits)%3:]...)
	}
	return true
}
