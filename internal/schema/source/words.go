package source

import (
	"math"
	"strconv"
)

// AppendEscaped appends a string as JSON spells it, unless its words are spelled as they are.
func AppendEscaped(out, text []byte) []byte {
	for _, c := range text {
		if c < ' ' {
			return appendString(out, string(text))
		}
	}
	return out
}

// AppendPlainFloat appends a number, and reports whether JSON spells it so, which is without an exponent.
func AppendPlainFloat(out []byte, value float64, bits int) ([]byte, bool) {
	if size := math.Abs(value); value == 0 || 1e-5 < size && size < 1e20 {
		return strconv.AppendFloat(out, value, 'f', -1, bits), true
	}
	return out, false
}
