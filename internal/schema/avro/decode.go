package avro

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ksim/ksim/internal/schema/source"
)

// Decode turns Avro's binary form into JSON.
func (s *Schema) Decode(payload []byte) ([]byte, error) {
	d := decoder{rest: payload, values: source.MaxValues, room: source.MaxPayload}
	v, err := d.decode(s.root, 0)
	if err != nil {
		return nil, err
	}
	if len(d.rest) > 0 {
		return nil, fmt.Errorf("%d bytes are left after the record", len(d.rest))
	}
	return v.Append(nil), nil
}

var errShort = errors.New("the payload ends too soon")

// decoder has budgets because a value can take no bytes at all, and so a short payload can stand for any amount.
type decoder struct {
	rest         []byte
	values, room source.Budget
}

func (d *decoder) long() (int64, error) {
	value, length := binary.Varint(d.rest)
	if length == 0 {
		return 0, errShort
	} else if length < 0 {
		return 0, errors.New("a number has more than 64 bits")
	}
	d.rest = d.rest[length:]
	return value, nil
}

func (d *decoder) take(length int64) ([]byte, error) {
	if length < 0 {
		return nil, fmt.Errorf("a length is %d", length)
	} else if length > int64(len(d.rest)) {
		return nil, errShort
	}
	taken := d.rest[:length]
	d.rest = d.rest[length:]
	return taken, nil
}

func (d *decoder) bytes() ([]byte, error) {
	length, err := d.long()
	if err != nil {
		return nil, err
	}
	return d.take(length)
}

func (d *decoder) text() (string, error) {
	content, err := d.bytes()
	if !utf8.Valid(content) {
		return "", errors.New("a string is not UTF-8")
	}
	return string(content), err
}

func (d *decoder) choice(n *node) (int, error) {
	place, err := d.long()
	if err == nil && (place < 0 || place >= int64(len(n.places))) {
		return 0, fmt.Errorf("%s has nothing at index %d", n, place)
	}
	return int(place), err
}

func (d *decoder) decode(n *node, depth int) (*source.Value, error) {
	if depth > source.MaxDepth {
		return nil, source.ErrDeepRecord
	}
	if !d.values.Spend(1) || d.room.Spent() {
		return nil, source.ErrLargeRecord
	}
	switch n.kind {
	case union:
		return d.union(n, depth)
	case array, mapping:
		return d.collection(n, depth)
	case record:
		out := &source.Value{Kind: source.Object}
		for _, f := range n.fields {
			d.room.Spend(len(f.name))
			v, err := d.decode(f.typ, depth+1)
			if err != nil {
				return nil, within(f.name, err)
			}
			out.Add(f.name, v)
		}
		return out, nil
	}
	v, err := d.scalar(n)
	if err == nil {
		d.room.Spend(len(v.Text))
	}
	return v, err
}

func (d *decoder) scalar(n *node) (*source.Value, error) {
	switch n.kind {
	case null:
		return &source.Value{Text: "null"}, nil
	case boolean:
		b, err := d.take(1)
		if err != nil {
			return nil, err
		} else if b[0] > 1 {
			return nil, fmt.Errorf("%d is no boolean", b[0])
		}
		return &source.Value{Kind: source.Bool, Text: strconv.FormatBool(b[0] == 1)}, nil
	case integer, long:
		value, err := d.long()
		if n.kind == integer && value != int64(int32(value)) {
			return nil, fmt.Errorf("%d is no int", value)
		}
		return source.Num(strconv.FormatInt(value, 10)), err
	case float, double:
		return d.float(n)
	case str:
		text, err := d.text()
		return source.Str(text), err
	case enum:
		place, err := d.choice(n)
		if err != nil {
			return nil, err
		}
		return source.Str(n.symbols[place]), nil
	}
	return d.binary(n)
}

func (d *decoder) float(n *node) (*source.Value, error) {
	bits, err := d.take(int64(n.bits() / 8))
	if err != nil {
		return nil, err
	}
	var value float64
	var exact any
	if n.kind == float {
		narrow := math.Float32frombits(binary.LittleEndian.Uint32(bits))
		value, exact = float64(narrow), narrow
	} else {
		value = math.Float64frombits(binary.LittleEndian.Uint64(bits))
		exact = value
	}
	switch {
	case math.IsNaN(value):
		return source.Str("NaN"), nil
	case math.IsInf(value, 1):
		return source.Str("Infinity"), nil
	case math.IsInf(value, -1):
		return source.Str("-Infinity"), nil
	}
	text, err := json.Marshal(exact)
	return source.Num(string(text)), err
}

func (d *decoder) binary(n *node) (_ *source.Value, err error) {
	var content []byte
	if n.kind == fixed {
		content, err = d.take(int64(n.size))
	} else {
		content, err = d.bytes()
	}
	if err != nil {
		return nil, err
	}
	if n.logical == decimal {
		return n.unpackDecimal(content)
	}
	var text strings.Builder
	for _, b := range content {
		text.WriteRune(rune(b))
	}
	return source.Str(text.String()), nil
}

// union wraps a value in its branch's name wherever the value alone could be taken for another branch.
func (d *decoder) union(n *node, depth int) (*source.Value, error) {
	place, err := d.choice(n)
	if err != nil {
		return nil, err
	}
	branch := n.branches[place]
	v, err := d.decode(branch, depth)
	if err != nil {
		return nil, err
	}
	_, nullable := n.places[string(null)]
	_, looksWrapped := n.wrapped(v)
	if branch.kind == null || !looksWrapped && (len(n.branches) == 1 || len(n.branches) == 2 && nullable) {
		return v, nil
	}
	d.room.Spend(len(branch.label()))
	return &source.Value{Kind: source.Object, Members: []source.Member{{Key: branch.label(), Value: v}}}, nil
}

// blockLength returns how many items follow. A negative count is followed by their size in bytes.
func (d *decoder) blockLength() (int64, error) {
	count, err := d.long()
	if count < 0 {
		count = -count
		_, err = d.long()
	}
	if count < 0 || count > int64(d.values) {
		return 0, source.ErrLargeRecord
	}
	return count, err
}

// collection sorts a map, so that equal values have equal JSON.
func (d *decoder) collection(n *node, depth int) (*source.Value, error) {
	out, entries := &source.Value{Kind: source.Array}, map[string]*source.Value{}
	for {
		count, err := d.blockLength()
		if err != nil {
			return nil, err
		} else if count == 0 {
			break
		}
		for range count {
			if n.kind == array {
				item, err := d.decode(n.element, depth+1)
				if err != nil {
					return nil, within(index(len(out.Items)), err)
				}
				out.Items = append(out.Items, item)
				continue
			}
			key, err := d.text()
			if err != nil {
				return nil, err
			}
			if entries[key], err = d.decode(n.element, depth+1); err != nil {
				return nil, within(key, err)
			}
		}
	}
	if n.kind == mapping {
		out.Kind = source.Object
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			out.Add(key, entries[key])
		}
	}
	return out, nil
}
