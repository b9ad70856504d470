package groups

import (
	"math"

	"github.com/twmb/franz-go/pkg/kbin"
)

// wire reads or writes the records that kmsg does not know, so that each layout is spelled once.
type wire struct {
	in      *kbin.Reader // nil while it writes
	out     []byte
	tooLong bool
}

func field[T any](w *wire, v *T, read func(*kbin.Reader) T, write func([]byte, T) []byte) {
	if w.in != nil {
		*v = read(w.in)
	} else {
		w.out = write(w.out, *v)
	}
}

func (w *wire) int8(v *int8)      { field(w, v, (*kbin.Reader).Int8, kbin.AppendInt8) }
func (w *wire) int16(v *int16)    { field(w, v, (*kbin.Reader).Int16, kbin.AppendInt16) }
func (w *wire) int32(v *int32)    { field(w, v, (*kbin.Reader).Int32, kbin.AppendInt32) }
func (w *wire) int64(v *int64)    { field(w, v, (*kbin.Reader).Int64, kbin.AppendInt64) }
func (w *wire) uuid(v *[16]byte)  { field(w, v, (*kbin.Reader).Uuid, kbin.AppendUuid) }
func (w *wire) bytes(v *[]byte)   { field(w, v, (*kbin.Reader).CompactBytes, kbin.AppendCompactBytes) }
func (w *wire) string(v *string)  { field(w, v, (*kbin.Reader).CompactString, kbin.AppendCompactString) }
func (w *wire) uvarint(v *uint32) { field(w, v, (*kbin.Reader).Uvarint, kbin.AppendUvarint) }

func (w *wire) nullableString(v **string) {
	field(w, v, (*kbin.Reader).CompactNullableString, kbin.AppendCompactNullableString)
}

// keyString is a string with a 16-bit length.
func (w *wire) keyString(v *string) {
	w.tooLong = w.tooLong || len(*v) > math.MaxInt16
	field(w, v, (*kbin.Reader).String, kbin.AppendString)
}

func list[T any](w *wire, v *[]T, element func(*T)) {
	if w.in == nil {
		w.out = kbin.AppendCompactArrayLen(w.out, len(*v))
	} else if n := w.in.CompactArrayLen(); n > 0 {
		*v = make([]T, n)
	}
	for i := range *v {
		element(&(*v)[i])
	}
}

// end closes a structure that has no tagged field.
func (w *wire) end() { w.endWithTag(false, func(*wire) {}) }

// endWithTag closes a structure whose one tagged field has the tag 0. It is written only if present.
func (w *wire) endWithTag(present bool, layout func(*wire)) {
	var count, tag, size uint32
	if present {
		count = 1
	}
	w.uvarint(&count)
	for ; count > 0 && (w.in == nil || w.in.Ok()); count-- {
		w.uvarint(&tag)
		if w.in == nil {
			inner := &wire{}
			layout(inner)
			w.out = append(kbin.AppendUvarint(w.out, uint32(len(inner.out))), inner.out...)
			continue
		}
		w.uvarint(&size)
		if content := w.in.Span(int(size)); tag == 0 {
			layout(&wire{in: &kbin.Reader{Src: content}})
		}
	}
}
