package configfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/config"
)

var (
	logHeading = regexp.MustCompile(`(?m)^[^#!\n]*\bKafkaConfig values:\s*$`)
	// loggedLine may begin with the service's name, as Compose prints it.
	loggedLine = regexp.MustCompile(`^(?:[\w.-]+ +\|)?\s*([a-z][\w.-]*) =(?: (.*?))?\s*$`)
	// stampedLine has anything before its indentation, such as the time that Docker or the journal adds.
	stampedLine    = regexp.MustCompile(`(?:\t|  )([a-z][\w.-]*) =(?: (.*?))?\s*$`)
	composeService = regexp.MustCompile(`^[A-Za-z][\w.-]* +\|`)
	colour         = regexp.MustCompile(`\x1b\[[\d;]*m`)
	// logLevel shows where the next message begins.
	logLevel   = regexp.MustCompile(`^[^=]*\b(TRACE|DEBUG|INFO|WARN|ERROR)\b`)
	loggerName = regexp.MustCompile(`\([\w.]+\)\s*$`)
	// loggedValue is what only a log has.
	loggedValue = regexp.MustCompile(`(?m)^[^#!\n=]+ = (null|\[.*\])[ \t]*$`)
)

// isLog reports a log with the list's heading, or the list alone, unless a server.properties would mean the same.
func isLog(text string) bool {
	return logHeading.MatchString(text) || loggedValue.MatchString(text) &&
		!slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool {
			return !loggedLine.MatchString(line) && !isAside(line) && !loggerName.MatchString(line)
		})
}

func isAside(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

// parseLog reads the last list of a log.
func parseLog(path, text string) (all Entries, err error) {
	lines, first := strings.Split(colour.ReplaceAllString(text, ""), "\n"), 0
	for i, line := range lines {
		if strings.Contains(line, "KafkaConfig") && logHeading.MatchString(line) {
			first = i + 1
		}
	}
	var listed Entries
	for i := first; i < len(lines); i++ {
		line := lines[i]
		if first > 0 && isOfOther(line, lines[first-1]) || isAside(line) {
			continue
		}
		match := loggedLine.FindStringSubmatch(line)
		if match == nil && !logLevel.MatchString(line) {
			match = stampedLine.FindStringSubmatch(line)
		}
		if match != nil {
			listed = append(listed, entry{match[1], match[2], placeOf(path, i+1), fromLog})
		} else if first > 0 && (logLevel.MatchString(line) || loggerName.MatchString(line)) {
			break
		} else if n := len(listed); first > 0 && n > 0 && loggedLine.MatchString(lines[first]) &&
			!strings.Contains(line, " |") {
			listed[n-1].value += "\n" + line // a value of several lines
		}
	}
	if listed == nil {
		return nil, fmt.Errorf("%s: no line of the form KEY = VALUE follows this heading", placeOf(path, first))
	}
	for _, e := range listed {
		var given bool
		if e.value, given = unlogged(e.key, e.value); given {
			all = append(all, e)
		}
	}
	return all, nil
}

// isOfOther reports a line that Compose has printed in between, for another service than that of the heading.
func isOfOther(line, heading string) bool {
	service := composeService.FindString(heading)
	return service != "" && !strings.HasPrefix(line, service)
}

// unlogged turns a value back into what a user would write, unless nobody need have written it.
func unlogged(key, logged string) (value string, given bool) {
	if logged == "null" || logged == "[hidden]" {
		return "", false
	}
	value = strings.TrimPrefix(logged, "class ")
	if strings.HasPrefix(value, "[") && strings.HasSuffix(value, "]") {
		value = strings.Join(config.SplitList(value[1:len(value)-1]), ",")
	}
	setting := config.Brokers.Find(key)
	if setting == nil || !slices.Equal(config.SplitList(value), config.SplitList(setting.Default)) {
		return value, value != "" || setting != nil && setting.Type != config.List
	}
	// Kafka's default matters only where ksim has another.
	_, differs := config.Static(nil, 1)[key]
	return value, differs
}
