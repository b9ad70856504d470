// Package seed reads the records that a user puts into a topic before a test.
package seed

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/textfile"
)

// Record is one record to append. What is nil is chosen as a producer would.
type Record struct {
	Key, Value []byte
	Headers    []kmsg.Header
	Partition  *int32
	Timestamp  *int64 // milliseconds
}

// ReadLines returns the lines of a seed file that are not blank, having checked each.
func ReadLines(path string, asJSON bool) ([]string, error) {
	text, err := textfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var lines []string
	for i, line := range strings.Split(text, "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		if err = textfile.CheckLine(line); err == nil && asJSON {
			_, err = ParseJSON(line)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		lines = append(lines, line)
	}
	if len(lines) == 0 {
		return nil, fmt.Errorf("%s holds no records", path)
	}
	return lines, nil
}

// ParseJSON reads one line of JSON Lines. An object with a "key" or a "value" describes a record;
// any other object is itself the value.
func ParseJSON(line string) (Record, error) {
	if start := strings.TrimSpace(line); !strings.HasPrefix(start, "{") {
		return Record{}, fmt.Errorf("each line must be one JSON object, not %.20q; split an array with jq -c '.[]', or use format=text", start)
	}
	var object map[string]json.RawMessage
	if err := json.Unmarshal([]byte(line), &object); err != nil {
		return Record{}, fmt.Errorf("each line must be one JSON object, or use format=text: %w", err)
	}
	names := slices.Sorted(maps.Keys(object))
	if !slices.ContainsFunc(names, func(name string) bool { return slices.Contains([]string{"key", "value"}, fieldName(name)) }) {
		return Record{Value: []byte(strings.TrimSpace(line))}, nil
	}
	var r Record
	for _, name := range names {
		if err := r.set(fieldName(name), object[name]); err != nil {
			return Record{}, fmt.Errorf("field %q: %w", name, err)
		}
	}
	return r, nil
}

func fieldName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func (r *Record) set(name string, raw json.RawMessage) (err error) {
	content := bytesOf(raw)
	switch name {
	case "key":
		r.Key = content
	case "value":
		r.Value = content
	case "headers":
		r.Headers, err = parseHeaders(raw)
	case "partition":
		if len(content) > 0 {
			n, err := parseWhole(string(content), 31)
			if err != nil {
				return fmt.Errorf("%s is not a partition number", raw)
			}
			r.Partition = new(int32(n))
		}
	case "timestamp":
		if len(content) > 0 {
			r.Timestamp, err = parseTimestamp(string(content))
		}
	default:
		err = errors.New("a record has only key, value, headers, partition and timestamp; to store each line as it is, use format=text")
	}
	return err
}

// bytesOf returns a string's content, nil for null, and any other JSON as it was written.
func bytesOf(raw json.RawMessage) []byte {
	var text *string
	switch err := json.Unmarshal(raw, &text); {
	case err != nil:
		return raw
	case text == nil:
		return nil
	}
	return append([]byte{}, *text...)
}

func parseHeaders(raw json.RawMessage) (headers []kmsg.Header, err error) {
	var object map[string]json.RawMessage
	if json.Unmarshal(raw, &object) != nil {
		return nil, errors.New(`headers are an object, such as {"source": "web"}`)
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		headers = append(headers, kmsg.Header{Key: key, Value: bytesOf(object[key])})
	}
	return headers, nil
}

// parseWhole also takes 3.0, as data frames write a column that has gaps.
func parseWhole(text string, bits int) (uint64, error) {
	return strconv.ParseUint(strings.TrimSuffix(text, ".0"), 10, bits)
}

func parseTimestamp(text string) (*int64, error) {
	if millis, err := parseWhole(text, 63); err == nil {
		if 1e9 <= millis && millis < 1e10 { // as milliseconds it is in 1970, and retention would delete the record
			return nil, fmt.Errorf("%d looks like seconds; write milliseconds, as in %d000, or a date", millis, millis)
		}
		return new(int64(millis)), nil
	}
	for _, zone := range []string{"Z07:00", "Z0700", "Z07"} {
		if date, err := time.Parse("2006-01-02T15:04:05"+zone, strings.Replace(text, " ", "T", 1)); err == nil && date.UnixMilli() >= 0 {
			return new(date.UnixMilli()), nil
		}
	}
	return nil, fmt.Errorf("%.200q is neither milliseconds since 1970 nor a later date with a time zone, such as 2030-01-31T12:00:00Z", text)
}
