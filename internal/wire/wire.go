// Package wire reads and writes the coordinators' records that kmsg does not know.
package wire

import (
	"math"

	"github.com/twmb/franz-go/pkg/kbin"
)

// Codec either reads or writes each field that it is shown, so that a layout is spelled once for both.
// Strings, bytes and arrays have their compact form.
type Codec struct {
	in      *kbin.Reader // nil while it writes
	out     []byte
	tooLong bool
}

// Encode writes the fields that a layout names. It fails if a key's string is too long.
func Encode(layout func(*Codec)) (encoded []byte, ok bool) {
	var w Codec
	layout(&w)
	return w.out, !w.tooLong
}

// Decode reads into the fields that a layout names. It fails if the bytes run out.
func Decode(encoded []byte, layout func(*Codec)) (ok bool) {
	w := Codec{in: &kbin.Reader{Src: encoded}}
	layout(&w)
	return w.in.Ok()
}

// IsReading tells a layout that it must make room for what it reads.
func (w *Codec) IsReading() bool { return w.in != nil }

func field[T any](w *Codec, v *T, read func(*kbin.Reader) T, write func([]byte, T) []byte) {
	if w.in != nil {
		*v = read(w.in)
	} else {
		w.out = write(w.out, *v)
	}
}

func (w *Codec) Int8(v *int8)     { field(w, v, (*kbin.Reader).Int8, kbin.AppendInt8) }
func (w *Codec) Int16(v *int16)   { field(w, v, (*kbin.Reader).Int16, kbin.AppendInt16) }
func (w *Codec) Int32(v *int32)   { field(w, v, (*kbin.Reader).Int32, kbin.AppendInt32) }
func (w *Codec) Int64(v *int64)   { field(w, v, (*kbin.Reader).Int64, kbin.AppendInt64) }
func (w *Codec) UUID(v *[16]byte) { field(w, v, (*kbin.Reader).Uuid, kbin.AppendUuid) }
func (w *Codec) Bytes(v *[]byte)  { field(w, v, (*kbin.Reader).CompactBytes, kbin.AppendCompactBytes) }

func (w *Codec) String(v *string) {
	field(w, v, (*kbin.Reader).CompactString, kbin.AppendCompactString)
}

func (w *Codec) uvarint(v *uint32) { field(w, v, (*kbin.Reader).Uvarint, kbin.AppendUvarint) }

// NullableString is a compact string that may be null.
func (w *Codec) NullableString(v **string) {
	field(w, v, (*kbin.Reader).CompactNullableString, kbin.AppendCompactNullableString)
}

// KeyString is a string with a 16-bit length.
func (w *Codec) KeyString(v *string) {
	w.tooLong = w.tooLong || len(*v) > math.MaxInt16
	field(w, v, (*kbin.Reader).String, kbin.AppendString)
}

// List is a compact array.
func List[T any](w *Codec, v *[]T, element func(*T)) {
	if w.in == nil {
		w.out = kbin.AppendCompactArrayLen(w.out, len(*v))
	} else if n := w.in.CompactArrayLen(); n > 0 {
		*v = make([]T, n)
	}
	for i := range *v {
		element(&(*v)[i])
	}
}

// End closes a structure that has no tagged field.
func (w *Codec) End() { w.EndWithTags() }

// EndWithTag closes a structure whose one tagged field has the tag 0. It is written only if present.
func (w *Codec) EndWithTag(present bool, layout func(*Codec)) {
	if present || w.IsReading() {
		w.EndWithTags(layout)
	} else {
		w.EndWithTags()
	}
}

// EndWithTags closes a structure whose tagged fields have the tags 0, 1 and so on. It writes all of them.
func (w *Codec) EndWithTags(layouts ...func(*Codec)) {
	count := uint32(len(layouts))
	w.uvarint(&count)
	for i := uint32(0); i < count && (w.in == nil || w.in.Ok()); i++ {
		tag, size := i, uint32(0)
		w.uvarint(&tag)
		if w.in == nil {
			inner := &Codec{}
			layouts[tag](inner)
			w.out = append(kbin.AppendUvarint(w.out, uint32(len(inner.out))), inner.out...)
			continue
		}
		w.uvarint(&size)
		if content := w.in.Span(int(size)); tag < uint32(len(layouts)) {
			layouts[tag](&Codec{in: &kbin.Reader{Src: content}})
		}
	}
}
