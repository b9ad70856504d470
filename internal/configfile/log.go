package configfile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/config"
)

var (
	logHeading = regexp.MustCompile(`(?m)^[^#!\n]*\bKafkaConfig values:\s*$`)
	// loggedLine may begin with the service's name, as Compose prints it.
	loggedLine = regexp.MustCompile(`^(?:[\w.-]+ +\|)?\s*([a-z][\w.-]*) =(?: (.*?))?\s*$`)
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
func parseLog(path, text string) (all Entries) {
	lines, first := strings.Split(text, "\n"), 0
	for i, line := range lines {
		if strings.Contains(line, "KafkaConfig") && logHeading.MatchString(line) {
			first = i + 1
		}
	}
	for i := first; i < len(lines); i++ {
		if first > 0 && isOfOther(lines[i], lines[first]) {
			continue
		}
		if match := loggedLine.FindStringSubmatch(lines[i]); match != nil {
			if value, given := unlogged(match[1], match[2]); given {
				all = append(all, entry{match[1], value, placeOf(path, i+1), fromLog})
			}
		} else if first > 0 && !isAside(lines[i]) {
			break
		}
	}
	return all
}

// isOfOther reports a line that Compose has printed in between, for another service than that of the list.
func isOfOther(line, ofList string) bool {
	service, _, prefixed := strings.Cut(ofList, " |")
	return prefixed && !strings.HasPrefix(line, service)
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
