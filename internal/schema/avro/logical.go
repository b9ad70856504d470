package avro

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/schema/source"
)

const (
	decimal = "decimal"
	date    = "date"
)

// readLogicalType ignores one that is invalid, as Avro's specification asks.
func (n *node) readLogicalType(v *source.Value) {
	name := v.Get("logicalType")
	if !name.Is(source.String) {
		return
	}
	number := func(key string) (value int) {
		if member := v.Get(key); member.Is(source.Number) {
			value, _ = strconv.Atoi(member.Text)
		}
		return value
	}
	switch {
	case name.Text == decimal && (n.kind == octets || n.kind == fixed && n.size > 0 && n.size <= maxDecimalBytes):
		n.precision, n.scale = number("precision"), number("scale")
		if n.precision > 0 && n.precision <= source.MaxDigits && n.scale >= 0 && n.scale <= n.precision {
			n.logical = decimal
		}
	case name.Text == date && n.kind == integer, n.kind == long && ticksPerSecond(name.Text) > 0:
		n.logical = name.Text
	}
}

func ticksPerSecond(logical string) int64 {
	switch strings.TrimPrefix(logical, "local-") {
	case "timestamp-millis":
		return 1e3
	case "timestamp-micros":
		return 1e6
	case "timestamp-nanos":
		return 1e9
	}
	return 0
}

// parseTime returns the number that a date or a timestamp is stored as.
func (n *node) parseTime(text string) (int64, error) {
	layout, example := time.RFC3339, "2025-12-31T23:59:59Z"
	if n.logical == date {
		layout, example = time.DateOnly, "2025-12-31"
	} else if strings.HasPrefix(n.logical, "local-") {
		layout, example = "2006-01-02T15:04:05", "2025-12-31T23:59:59"
	}
	t, err := time.Parse(layout, text)
	if err != nil {
		return 0, fmt.Errorf("%q is no %s; give a number, or the form %s", source.Brief(text), n.logical, example)
	}
	if n.logical == date {
		return t.Unix() / (24 * 60 * 60), nil
	}
	ticks := ticksPerSecond(n.logical)
	tick := int64(time.Second) / ticks
	if limit := math.MaxInt64/ticks - 1; t.Unix() > limit || t.Unix() < -limit || int64(t.Nanosecond())%tick != 0 {
		return 0, fmt.Errorf("a %s cannot hold %s", n.logical, source.Brief(text))
	}
	return t.Unix()*ticks + int64(t.Nanosecond())/tick, nil
}

// maxDecimalBytes has room for source.MaxDigits.
const maxDecimalBytes = source.MaxDigits / 2

func powerOfTen(exponent int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(exponent)), nil)
}

// packDecimal returns the unscaled value in two's complement. It never rounds.
func (n *node) packDecimal(v *source.Value) ([]byte, error) {
	if v.Is(source.String) {
		if inner, err := source.ParseJSON(v.Text); err == nil && inner.Is(source.Number) {
			v = inner
		}
	}
	exact := v.Rat()
	if exact == nil {
		return nil, fmt.Errorf("%s is no decimal number", v.Brief())
	}
	unscaled := exact.Mul(exact, new(big.Rat).SetInt(powerOfTen(n.scale))).Num()
	magnitude := unscaled
	if unscaled.Sign() < 0 {
		magnitude = new(big.Int).Not(unscaled)
	}
	size := magnitude.BitLen()/8 + 1
	if !exact.IsInt() || unscaled.CmpAbs(powerOfTen(n.precision)) >= 0 || n.kind == fixed && size > n.size {
		return nil, fmt.Errorf("%s does not fit a decimal of precision %d and scale %d", v.Brief(), n.precision, n.scale)
	}
	packed := magnitude.FillBytes(make([]byte, max(size, n.size)))
	if unscaled.Sign() < 0 {
		for i := range packed {
			packed[i] = ^packed[i]
		}
	}
	return packed, nil
}

func (n *node) unpackDecimal(packed []byte) (*source.Value, error) {
	if len(packed) > maxDecimalBytes {
		return nil, fmt.Errorf("a decimal is longer than the limit of %d digits", source.MaxDigits)
	}
	unscaled := new(big.Int).SetBytes(packed)
	if len(packed) > 0 && packed[0] >= 0x80 {
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(packed))))
	}
	return source.Num(new(big.Rat).SetFrac(unscaled, powerOfTen(n.scale)).FloatString(n.scale)), nil
}

// nonFinite reads the words that stand for the numbers that JSON lacks.
func nonFinite(v *source.Value) (float64, bool) {
	if v.Is(source.String) {
		switch v.Text {
		case "NaN":
			return math.NaN(), true
		case "Infinity":
			return math.Inf(1), true
		case "-Infinity":
			return math.Inf(-1), true
		}
	}
	return 0, false
}
