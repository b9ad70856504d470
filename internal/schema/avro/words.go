package avro

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/ksim/ksim/internal/schema/source"
)

// AppendWords appends the words of a payload's JSON that the payload does not spell, and reports whether it could.
func (s *Schema) AppendWords(out, payload []byte) ([]byte, bool) {
	w := wordWalk{decoder{rest: payload, values: source.MaxValues}, out}
	ok := w.value(s.root, 0)
	return w.out, ok
}

type wordWalk struct {
	decoder
	out []byte
}

func (w *wordWalk) say(word string) { w.out = append(append(w.out, ','), word...) }

func (w *wordWalk) value(n *node, depth int) bool {
	if depth > source.MaxDepth || !w.values.Spend(1) || len(w.out) > source.MaxPayload {
		return false
	}
	switch n.kind {
	case record:
		for _, f := range n.fields {
			if w.say(f.name); !w.value(f.typ, depth+1) {
				return false
			}
		}
		return true
	case union:
		place, err := w.choice(n)
		if err != nil {
			return false
		}
		w.say(n.branches[place].label())
		return w.value(n.branches[place], depth)
	case array, mapping:
		return w.items(n, depth)
	}
	return w.leaf(n)
}

func (w *wordWalk) items(n *node, depth int) bool {
	for {
		count, err := w.blockLength()
		if err != nil || count == 0 {
			return err == nil
		}
		for range count {
			if n.kind == mapping && !w.string() || !w.value(n.element, depth+1) {
				return false
			}
		}
	}
}

func (w *wordWalk) string() bool {
	content, err := w.bytes()
	w.out = source.AppendEscaped(w.out, content)
	return err == nil
}

// leaf is quick for the kinds that records mostly have, and decodes the others.
func (w *wordWalk) leaf(n *node) (ok bool) {
	switch n.kind {
	case null:
		w.say("null")
		return true
	case str:
		return w.string()
	case integer, long:
		value, err := w.long()
		w.out = strconv.AppendInt(append(w.out, ','), value, 10)
		return err == nil
	case enum:
		place, err := w.choice(n)
		if err == nil {
			w.say(n.symbols[place])
		}
		return err == nil
	case float, double:
		bits, err := w.take(int64(n.bits() / 8))
		if err != nil {
			return false
		}
		value := float64(math.Float32frombits(binary.LittleEndian.Uint32(bits)))
		if n.kind == double {
			value = math.Float64frombits(binary.LittleEndian.Uint64(bits))
		}
		w.out, ok = source.AppendPlainFloat(append(w.out, ','), value, n.bits())
		return ok
	}
	v, err := w.scalar(n)
	if err == nil {
		w.out = v.Append(append(w.out, ','))
	}
	return err == nil
}
