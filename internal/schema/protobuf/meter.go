package protobuf

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/ksim/ksim/internal/schema/source"
)

// meter applies the limits to a payload before it is decoded. Two bytes can stand for a message with a thousand
// fields, and the library's limit on depth starts anew inside each Any.
type meter struct {
	types        *dynamicpb.Types
	values, room source.Budget
	// strict makes errMisfit of malformed bytes, and of a field that decoding would pass over.
	strict bool
}

var errMisfit = errors.New("the payload is not of this message")

func newMeter(types *dynamicpb.Types) *meter {
	return &meter{types: types, values: source.MaxValues, room: source.MaxPayload}
}

func (m *meter) misfit() error {
	if m.strict {
		return errMisfit
	}
	return nil
}

func (m *meter) spend(values, bytes int) error {
	if !m.values.Spend(values) || !m.room.Spend(bytes) {
		return source.ErrLargeRecord
	}
	return nil
}

// message stops at malformed bytes, and leaves it to decoding to report them.
func (m *meter) message(d protoreflect.MessageDescriptor, body []byte, depth int) error {
	if depth >= source.MaxDepth {
		return source.ErrDeepRecord
	}
	for i := range d.Fields().Len() {
		if err := m.spend(1, len(d.Fields().Get(i).Name())); err != nil {
			return err
		}
	}
	var inAny [3][]byte // by field number: the type's URL, and the value
	for len(body) > 0 {
		number, wireType, start := protowire.ConsumeTag(body)
		if start < 0 {
			return m.misfit()
		}
		length := protowire.ConsumeFieldValue(number, wireType, body[start:])
		if length < 0 {
			return m.misfit()
		}
		f := m.fieldNumbered(d, number)
		if m.strict && (f == nil || !takes(f, wireType)) {
			return errMisfit
		}
		if d.IsMapEntry() && f != nil && !takes(f, wireType) { // the decoder can panic on it
			return fmt.Errorf("a %s of %s has the wrong type", f.Name(), d.FullName())
		}
		content := body[start : start+length]
		body = body[start+length:]
		switch wireType {
		case protowire.StartGroupType:
			content, _ = protowire.ConsumeGroup(number, content)
		case protowire.BytesType:
			content, _ = protowire.ConsumeBytes(content)
			if d.FullName() == "google.protobuf.Any" && int(number) < len(inAny) {
				inAny[number] = content
			}
		}
		if err := m.field(f, content, depth); err != nil {
			return err
		}
	}
	if inAny[1] != nil {
		if packed, err := m.types.FindMessageByURL(string(inAny[1])); err == nil {
			return m.message(packed.Descriptor(), inAny[2], depth+1)
		}
	}
	return nil
}

func (m *meter) fieldNumbered(d protoreflect.MessageDescriptor, number protowire.Number) protoreflect.FieldDescriptor {
	if d.ExtensionRanges().Has(number) {
		if extension, err := m.types.FindExtensionByNumber(d.FullName(), number); err == nil {
			m.room.Spend(len(extension.TypeDescriptor().FullName()))
			return extension.TypeDescriptor()
		}
	}
	return d.Fields().ByNumber(number)
}

func takes(f protoreflect.FieldDescriptor, wireType protowire.Type) bool {
	own := protowire.VarintType
	switch family(f.Kind()) {
	case protoreflect.GroupKind:
		return wireType == protowire.StartGroupType
	case protoreflect.BytesKind, protoreflect.MessageKind:
		own = protowire.BytesType
	case protoreflect.Fixed32Kind, protoreflect.FloatKind:
		own = protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.DoubleKind:
		own = protowire.Fixed64Type
	}
	return wireType == own || wireType == protowire.BytesType && f.IsList()
}

func (m *meter) field(f protoreflect.FieldDescriptor, content []byte, depth int) error {
	switch {
	case f == nil:
		return nil
	case f.Message() != nil:
		if err := m.spend(1, 0); err != nil {
			return err
		}
		return m.message(f.Message(), content, depth+1)
	case family(f.Kind()) == protoreflect.BytesKind:
		return m.spend(1, 0)
	case f.Enum() != nil:
		for {
			number, length := protowire.ConsumeVarint(content)
			if length < 0 {
				return m.spend(0, 0)
			}
			if value := f.Enum().Values().ByNumber(protoreflect.EnumNumber(number)); value != nil {
				m.room.Spend(len(value.Name()))
			}
			m.values.Spend(1)
			content = content[length:]
		}
	}
	return m.spend(countNumbers(f.Kind(), content), 0)
}

func countNumbers(kind protoreflect.Kind, packed []byte) (count int) {
	switch family(kind) {
	case protoreflect.Fixed32Kind, protoreflect.FloatKind:
		return len(packed) / 4
	case protoreflect.Fixed64Kind, protoreflect.DoubleKind:
		return len(packed) / 8
	}
	for _, b := range packed {
		if b < 0x80 {
			count++
		}
	}
	return count
}
