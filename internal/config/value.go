package config

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/clock"
)

// Value is a valid value of a setting.
type Value string

// Int reads a whole number; null is 0.
func (v Value) Int() int64 {
	n, _ := strconv.ParseInt(string(v), 10, 64)
	return n
}

// Count reads a size or a count, capped to the range of int32.
func (v Value) Count() int { return int(min(v.Int(), math.MaxInt32)) }

// Float reads a number.
func (v Value) Float() float64 {
	f, _ := strconv.ParseFloat(string(v), 64)
	return f
}

// Millis reads a duration in milliseconds.
func (v Value) Millis() time.Duration { return clock.Millis(v.Int()) }

// Bool reads true or false.
func (v Value) Bool() bool { return strings.EqualFold(string(v), "true") }

// List reads a list.
func (v Value) List() []string { return SplitList(string(v)) }

// SplitList returns the distinct items of a list value.
func SplitList(value string) []string {
	if strings.TrimSpace(value) == "" {
		return nil
	}
	var items []string
	for item := range strings.SplitSeq(value, ",") {
		if item = strings.TrimSpace(item); !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}
