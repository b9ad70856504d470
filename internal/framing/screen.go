package framing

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

// layout is how a request's body lies on the wire, with a character for each field. A digit is that many
// bytes. Tagged fields state their own size.
type layout string

const (
	text     = 's'
	blob     = 'b'
	tags     = 't'
	list     = '[' // its element follows, up to an end
	optional = '?' // its content follows, up to an end
	end      = ']'
)

// layoutOf goes by the last version that it knows, as a user's module may have a newer kmsg.
func layoutOf(key, version int16) layout {
	known := layouts[key]
	return known[min(int(version), len(known)-1)]
}

// enclosed returns what lies between the first character and its end.
func (l layout) enclosed() layout {
	for i, depth := 0, 0; ; i++ {
		switch l[i] {
		case list, optional:
			depth++
		case end:
			if depth--; depth == 0 {
				return l[1:i]
			}
		}
	}
}

// Screen refuses a body that is past a limit, before kmsg allocates for it. A small one cannot be, and
// whether it is well formed is for kmsg to say.
func Screen(request kmsg.Request, body []byte) error {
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

func (w *walker) skip(fields layout) {
	for i := 0; i < len(fields); i++ {
		switch kind := fields[i]; kind {
		case text:
			w.skipText()
		case blob:
			w.Span(w.length())
		case list:
			element := fields[i:].enclosed()
			for n := w.count(w.length()); n > 0 && w.Ok(); n-- {
				w.skip(element)
			}
			i += len(element) + 1
		case optional:
			content := fields[i:].enclosed()
			if w.Int8() >= 0 {
				w.skip(content)
			}
			i += len(content) + 1
		case tags:
			w.skipTags()
		default:
			w.Span(int(kind - '0'))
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
