package seed

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// printable is what kafka-console-consumer prints before a value, in its order, each with a property print.NAME.
var printable = []string{"timestamp", "partition", "offset", "delivery", "epoch", "headers", "key"}

// labels match the fields that say what they are.
var labels = map[string]*regexp.Regexp{
	"timestamp": regexp.MustCompile(`^(?:(?:CreateTime|LogAppendTime):(-?\d+)|NO_TIMESTAMP)`),
	"partition": regexp.MustCompile(`^Partition:(\d+)`),
	"offset":    regexp.MustCompile(`^Offset:(\d+)`),
	"delivery":  regexp.MustCompile(`^Delivery:(\d+|NOT_PRESENT)`),
	"epoch":     regexp.MustCompile(`^Epoch:(\d+|NOT_PRESENT)`),
}

// total is the line with which it ends.
var total = regexp.MustCompile(`^(?:\^C)?Processed a total of (\d+) messages\s*$`)

// refuseConsole keeps the console consumer's own words out of a topic. Nothing in its output tells a key from a value
// that holds a tab, so the user must.
func refuseConsole(lines []string) error {
	first, printed := slices.IndexFunc(lines, func(line string) bool { return !isBlank(line) }), []string(nil)
	if first < 0 {
		return nil
	}
	rest := lines[first]
	for _, name := range printable {
		if field, after, found := strings.Cut(rest, "\t"); found && labels[name] != nil && labels[name].MatchString(field) {
			printed, rest = append(printed, name), after
		}
	}
	at := first
	if printed == nil {
		if at = slices.IndexFunc(lines, total.MatchString); at < 0 {
			return nil
		}
	}
	if strings.Count(rest, "\t") > 1 {
		printed = append(printed, "headers")
	}
	if strings.Contains(rest, "\t") {
		printed = append(printed, "key")
	}
	guess := "format=console"
	if printed != nil {
		guess += " print=" + strings.Join(printed, ",")
	}
	return lineError{at + 1, fmt.Errorf("this looks like the output of kafka-console-consumer; say what it has "+
		"printed, probably with %s, or give format=text to store each line as it is", guess)}
}

func readConsole(lines []string, format Format) (records []string, err error) {
	for _, name := range format.Print {
		if !slices.Contains(printable, name) && name != "value" {
			return nil, fmt.Errorf("print lists some of %s, not %.50q", strings.Join(printable, ", "), name)
		}
	}
	counted := 0 // the output of several runs may be in one file
	for i, line := range lines {
		if match := total.FindStringSubmatch(line); match != nil {
			if held := len(records) - counted; match[1] != strconv.Itoa(held) {
				return nil, lineError{i + 1, fmt.Errorf("it counts %s messages, but %d lines hold one; delete any "+
					"lines of its log, and take values that are blank or span lines from kcat -J", match[1], held)}
			}
			counted = len(records)
		} else if !isBlank(line) {
			r, err := consoleRecord(line, format)
			if err != nil {
				return nil, lineError{i + 1, err}
			}
			records = append(records, LineOf(r).String())
		}
	}
	return records, nil
}

func consoleRecord(line string, format Format) (Record, error) {
	r, separator := Record{Dumped: true}, cmp.Or(format.Separator, "\t")
	for _, name := range printable {
		field, rest, found := cutField(name, line, separator)
		switch stated := slices.Contains(format.Print, name); {
		case stated && !found:
			return r, fmt.Errorf("the line has no %s followed by %q; check print= and separator=", name, separator)
		case !found || !stated && labels[name] == nil:
			continue
		}
		if err := r.setPrinted(name, field); err != nil {
			return r, err
		}
		line = rest
	}
	r.Value = unlessNull(line)
	return r, nil
}

// cutField goes by a field's label if it has one, as the separator may be a colon too.
func cutField(name, line, separator string) (field, rest string, found bool) {
	if labels[name] == nil {
		return strings.Cut(line, separator)
	}
	match := labels[name].FindStringSubmatch(line)
	if match == nil {
		return "", "", false
	}
	rest, found = strings.CutPrefix(line[len(match[0]):], separator)
	return match[1], rest, found
}

func (r *Record) setPrinted(name, field string) error {
	switch {
	case name == "timestamp":
		return r.setTimestamp(field)
	case name == "partition":
		return r.setPartition(field)
	case name == "key":
		r.Key = unlessNull(field)
	case name == "headers" && field != "NO_HEADERS":
		for header := range strings.SplitSeq(field, ",") {
			key, value, found := strings.Cut(header, ":")
			if !found {
				return errors.New("the headers are not NAME:VALUE,NAME:VALUE or NO_HEADERS; if one holds a comma, " +
					"take the records from kcat -J")
			}
			r.Headers = append(r.Headers, kmsg.Header{Key: key, Value: unlessNull(value)})
		}
	}
	return nil
}

func unlessNull(text string) []byte {
	if text == "null" {
		return nil
	}
	return append([]byte{}, text...)
}
