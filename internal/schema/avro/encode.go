package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/ksim/ksim/internal/schema/source"
)

// Encode turns JSON into Avro's binary form.
func (s *Schema) Encode(text []byte) ([]byte, error) {
	v, err := source.ParseJSON(string(text))
	if err != nil {
		return nil, err
	}
	e := encoder{out: []byte{}, steps: source.MaxSteps}
	if err := e.encode(s.root, v, 0); e.fatal != nil {
		return nil, e.fatal
	} else if err != nil {
		return nil, err
	}
	return e.out, nil
}

// fieldError is about a value inside a record.
type fieldError struct {
	steps []string // from the inside out
	cause error
}

func (e *fieldError) Error() string {
	path := ""
	for _, step := range e.steps {
		if path != "" && path[0] != '[' {
			step += "."
		}
		path = step + path
	}
	return fmt.Sprintf("field %s: %v", source.Brief(path), e.cause)
}

func (e *fieldError) Unwrap() error { return e.cause }

func within(step string, err error) error {
	inner, ok := errors.AsType[*fieldError](err)
	if !ok {
		inner = &fieldError{cause: err}
	}
	inner.steps = append(inner.steps, source.Brief(step))
	return inner
}

func index(i int) string { return "[" + strconv.Itoa(i) + "]" }

// misfit is put in words only if it is reported, since most are met while trying the branches of a union.
type misfit struct {
	typ   *node
	value *source.Value
}

func (m misfit) Error() string { return fmt.Sprintf("%s is no %s", m.value.Brief(), m.typ) }

type encoder struct {
	out       []byte
	steps     source.Budget
	fatal     error // a limit, which no other branch of a union can mend
	inDefault bool  // defaults have no wrappers, and spell decimals as bytes
}

func (e *encoder) long(value int64) { e.out = binary.AppendVarint(e.out, value) }

func (e *encoder) text(text string) {
	e.long(int64(len(text)))
	e.out = append(e.out, text...)
}

func (e *encoder) encode(n *node, v *source.Value, depth int) error {
	switch {
	case !e.steps.Spend(1 + len(v.Text)/16 + len(v.Members)/4):
		e.fatal = source.ErrTooMuchWork
	case depth > source.MaxDepth:
		e.fatal = source.ErrDeepRecord
	case len(e.out) > source.MaxPayload:
		e.fatal = source.ErrLargeRecord
	}
	switch {
	case e.fatal != nil:
		return e.fatal
	case n.kind == union:
		return e.union(n, v, depth)
	case n.kind == record && v.Is(source.Object):
		return e.record(n, v, depth)
	case n.kind == array && v.Is(source.Array), n.kind == mapping && v.Is(source.Object):
		return e.collection(n, v, depth)
	case n.kind == integer || n.kind == long:
		return e.integer(n, v)
	case n.kind == float || n.kind == double:
		return e.float(n, v)
	case n.kind == octets || n.kind == fixed:
		return e.bytes(n, v)
	case n.kind == null && v.Is(source.Null):
	case n.kind == boolean && v.Is(source.Bool):
		e.out = append(e.out, 0)
		if v.Text == "true" {
			e.out[len(e.out)-1] = 1
		}
	case n.kind == str && v.Is(source.String):
		e.text(v.Text)
	case n.kind == enum && v.Is(source.String):
		place, listed := n.places[v.Text]
		if !listed {
			return fmt.Errorf("%s is no symbol of %s", v.Brief(), n)
		}
		e.long(int64(place))
	default:
		return misfit{n, v}
	}
	return nil
}

func (e *encoder) integer(n *node, v *source.Value) error {
	if v.Is(source.String) && n.logical != "" {
		value, err := n.parseTime(v.Text)
		e.long(value)
		return err
	}
	value, err := strconv.ParseInt(v.Text, 10, n.bits())
	if errors.Is(err, strconv.ErrSyntax) {
		if exact := v.Rat(); exact != nil { // 5.0 or 5e3
			value, err = strconv.ParseInt(exact.RatString(), 10, n.bits())
		}
	}
	if !v.Is(source.Number) || err != nil {
		return misfit{n, v}
	}
	e.long(value)
	return nil
}

func (e *encoder) float(n *node, v *source.Value) error {
	value, isWord := nonFinite(v)
	if !isWord {
		var err error
		if value, err = strconv.ParseFloat(v.Text, n.bits()); err != nil || !v.Is(source.Number) {
			return misfit{n, v}
		}
	}
	if n.kind == float {
		e.out = binary.LittleEndian.AppendUint32(e.out, math.Float32bits(float32(value)))
	} else {
		e.out = binary.LittleEndian.AppendUint64(e.out, math.Float64bits(value))
	}
	return nil
}

func (e *encoder) bytes(n *node, v *source.Value) (err error) {
	var content []byte
	switch {
	case n.logical == decimal && !e.inDefault:
		if content, err = n.packDecimal(v); err != nil {
			return err
		}
	case v.Is(source.String):
		for _, c := range v.Text {
			if c > 0xff {
				return fmt.Errorf("%q is no byte; Avro's JSON spells each byte as a character up to \\u00ff", c)
			}
			content = append(content, byte(c))
		}
	default:
		return misfit{n, v}
	}
	if n.kind == octets {
		e.long(int64(len(content)))
	} else if len(content) != n.size {
		return misfit{n, v}
	}
	e.out = append(e.out, content...)
	return nil
}

func (e *encoder) collection(n *node, v *source.Value, depth int) error {
	if count := len(v.Items) + len(v.Members); count > 0 {
		e.long(int64(count))
	}
	for i, item := range v.Items {
		if err := e.encode(n.element, item, depth+1); err != nil {
			return within(index(i), err)
		}
	}
	for _, m := range v.Members {
		e.steps.Spend(len(m.Key) / 16)
		e.text(m.Key)
		if err := e.encode(n.element, m.Value, depth+1); err != nil {
			return within(m.Key, err)
		}
	}
	e.long(0)
	return nil
}

var errMissing = errors.New("it is missing, and has no default")

func (e *encoder) record(n *node, v *source.Value, depth int) error {
	e.steps.Spend(len(n.fields) / 16)
	given, stray := n.arrange(v)
	if stray != nil && !e.inDefault {
		return within(stray.Key, fmt.Errorf("%s has no such field", n))
	}
	for i, f := range n.fields {
		var err error
		switch _, nullable := f.typ.places[string(null)]; {
		case given[i] != nil:
			err = e.encode(f.typ, given[i], depth+1)
		case f.fallback != nil:
			outer := e.inDefault
			e.inDefault = true
			err = e.encode(f.typ, f.fallback, depth+1)
			e.inDefault = outer
		case nullable && f.typ.kind == union:
			err = e.encode(f.typ, &source.Value{}, depth+1)
		default:
			err = errMissing
		}
		if err != nil {
			return within(f.name, err)
		}
	}
	return nil
}

// wrapped returns the branch that a value such as {"string": "x"} names.
func (n *node) wrapped(v *source.Value) (branch int, ok bool) {
	if len(v.Members) == 1 {
		branch, ok = n.places[v.Members[0].Key]
	}
	return branch, ok
}

// union takes the branch that a wrapper names, or else the first that fits.
func (e *encoder) union(n *node, v *source.Value, depth int) error {
	start := len(e.out)
	try := func(branch int, v *source.Value) error {
		e.out = e.out[:start]
		e.long(int64(branch))
		return e.encode(n.branches[branch], v, depth)
	}
	var closest error
	if branch, ok := n.wrapped(v); ok && !e.inDefault {
		if closest = try(branch, v.Members[0].Value); closest == nil {
			return nil
		}
	}
	for branch := 0; branch < len(n.branches) && e.fatal == nil; branch++ {
		err := try(branch, v)
		if err == nil {
			return nil
		}
		if closest == nil && !errors.Is(err, misfit{n.branches[branch], v}) {
			closest = err
		}
	}
	if closest == nil {
		return misfit{n, v}
	}
	return closest
}
