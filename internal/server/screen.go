package server

import (
	"fmt"
	"math"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// maxElements limits the entries of all the lists in one request. An entry of two bytes on the
	// wire can take hundreds in memory. It is more than the partitions that a cluster can have.
	maxElements = 250_000
	// maxText is the longest string that Kafka reads, and that a reply or a record can carry.
	maxText = math.MaxInt16
)

var (
	errTooManyElements = fmt.Errorf("lists more than %d elements, which is ksim's limit", maxElements)
	errLongText        = fmt.Errorf("has a string of more than %d bytes", maxText)
)

// screen refuses a body that is past a limit, before kmsg allocates for it. A small one cannot be, and
// whether it is well formed is for kmsg to say.
func screen(request kmsg.Request, body []byte) error {
	if len(body) <= maxText {
		return nil
	}
	w := walker{Reader: kbin.Reader{Src: body}, compact: request.IsFlexible()}
	w.skip(layoutOf(request.Key(), request.GetVersion()))
	return w.err
}

// walker passes over a body, and keeps nothing of it.
type walker struct {
	kbin.Reader
	compact  bool
	elements int
	err      error
}

func (w *walker) skip(fields []field) {
	for _, f := range fields {
		switch f.kind {
		case fixed:
			w.Span(f.size)
		case text:
			w.skipText()
		case blob:
			w.Span(w.length())
		case list:
			for n := w.count(w.length()); n > 0 && w.Ok(); n-- {
				w.skip(f.of)
			}
		case optional:
			if w.Int8() >= 0 {
				w.skip(f.of)
			}
		case tags:
			w.skipTags()
		}
	}
}

// length reads that of a list or of bytes. Null is 0.
func (w *walker) length() int {
	if w.compact {
		return max(0, int(int32(w.Uvarint())-1))
	}
	return max(0, int(w.Int32()))
}

func (w *walker) skipText() {
	if !w.compact {
		w.Span(max(0, int(w.Int16())))
	} else if len(w.Span(w.length())) > maxText {
		w.refuse(errLongText)
	}
}

// skipTags does not look into them, so each of their bytes counts as an element.
func (w *walker) skipTags() {
	for n := w.count(int(w.Uvarint())); n > 0 && w.Ok(); n-- {
		w.Uvarint()
		w.count(len(w.Span(int(w.Uvarint()))))
	}
}

func (w *walker) count(n int) int {
	if w.elements += n; w.elements > maxElements {
		w.refuse(errTooManyElements)
	}
	return n
}

func (w *walker) refuse(why error) {
	if w.Ok() {
		w.err = why
	}
	w.Span(-1) // which ends all reading
}
