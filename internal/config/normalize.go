package config

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ksim/ksim/internal/suggest"
)

var replicaPair = regexp.MustCompile(`^\d+:\d+$`)

// Normalize validates a value and returns it as Kafka reports it: " 0100 " becomes "100".
func (s *Setting) Normalize(value string) (string, error) {
	normal, err := s.normalize(strings.TrimSpace(value))
	if err != nil {
		return "", fmt.Errorf("invalid value %q for %s: %w", value, s.Name, err)
	}
	return normal, nil
}

func (s *Setting) normalize(value string) (string, error) {
	if s.NonEmpty && value == "" {
		return "", errors.New("it must not be empty")
	}
	switch s.Type {
	case Boolean:
		return strings.ToLower(value), oneOf(strings.ToLower(value), []string{"true", "false"})
	case Short:
		return s.integer(value, 16)
	case Int:
		return s.integer(value, 32)
	case Long:
		return s.integer(value, 64)
	case Double:
		return s.fraction(value)
	case List:
		return s.list(value)
	}
	return value, s.choice(value)
}

func (s *Setting) integer(value string, bits int) (string, error) {
	n, err := strconv.ParseInt(value, 10, bits)
	if errors.Is(err, strconv.ErrRange) {
		return "", fmt.Errorf("it is out of range; the nearest %d-bit number is %d", bits, n)
	}
	if err != nil {
		return "", fmt.Errorf("it must be a whole number%s", s.example())
	}
	normal := strconv.FormatInt(n, 10)
	if normal == s.Choices {
		return normal, nil
	}
	return normal, s.inBounds(float64(n))
}

func (s *Setting) fraction(value string) (string, error) {
	f, err := strconv.ParseFloat(value, 64)
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		return "", fmt.Errorf("it must be a number%s", s.example())
	}
	return javaDouble(f), s.inBounds(f)
}

// javaDouble writes a number as Java does: 0.5, 3.0, 1.0E-4.
func javaDouble(f float64) string {
	format := byte('f')
	if size := math.Abs(f); size >= 1e7 || size != 0 && size < 1e-3 {
		format = 'E'
	}
	digits, exponent, scientific := strings.Cut(strconv.FormatFloat(f, format, -1, 64), "E")
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	if scientific {
		digits += "E" + strconv.FormatInt(Value(exponent).Int(), 10)
	}
	return digits
}

func (s *Setting) example() string {
	if s.NoDefault {
		return ""
	}
	return ", such as the default " + s.Default
}

func (s *Setting) inBounds(f float64) error {
	if bound, err := strconv.ParseFloat(s.Min, 64); err == nil && f < bound {
		return errors.New("it must be at least " + s.Min)
	}
	if bound, err := strconv.ParseFloat(s.Max, 64); err == nil && f > bound {
		return errors.New("it must be at most " + s.Max)
	}
	return nil
}

func (s *Setting) list(value string) (string, error) {
	items := SplitList(value)
	for _, item := range items {
		if s.ReplicaPairs && value != "*" && !replicaPair.MatchString(item) {
			return "", errors.New("it must be * or a list of PARTITION:BROKER")
		}
		if err := s.choice(item); err != nil {
			return "", err
		}
	}
	return strings.Join(items, ","), nil
}

func (s *Setting) choice(value string) error {
	switch {
	case s.Choices == "":
		return nil
	case s.AnyCase:
		return oneOf(strings.ToLower(value), strings.Fields(strings.ToLower(s.Choices)))
	}
	return oneOf(value, strings.Fields(s.Choices))
}

func oneOf(value string, choices []string) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("it must be one of %s%s", strings.Join(choices, ", "), suggest.Hint(value, choices))
}
