package configfile

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/config"
)

const (
	prefix        = "KAFKA_"
	bitnamiPrefix = "KAFKA_CFG_"
)

// forScripts matches the variables that tell an image's scripts or its JVM something, and are no settings.
var forScripts = regexp.MustCompile(`^KAFKA_(HOME|VERSION|ENABLE_KRAFT|BOOTSTRAP_SERVERS|(JMX|LOG4J|TOOLS)_.*|.*_OPTS)$`)

// keyOf turns the rest of a variable's name into a setting's: _ is a dot, __ an underscore and ___ a dash.
var keyOf = strings.NewReplacer("___", "-", "__", "_", "_", ".")

// Environment returns the entries of variables, each NAME=VALUE.
func Environment(environ []string) Entries {
	variables := map[string]entry{}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		variables[name] = entry{value: value, place: name}
	}
	return entriesOf(variables)
}

// entriesOf lets KAFKA_CFG_X win over KAFKA_X, as Bitnami's image does.
func entriesOf(variables map[string]entry) Entries {
	var plain, bitnami Entries
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		e := variables[name]
		e.source = fromVariable
		rest, isBitnami := strings.CutPrefix(name, bitnamiPrefix)
		e.key = keyOf.Replace(strings.ToLower(strings.TrimPrefix(rest, prefix)))
		switch {
		case name != "CLUSTER_ID" && !strings.HasPrefix(name, prefix) || forScripts.MatchString(name):
		case strings.TrimSpace(e.value) == "" && config.BrokerSetting(e.key).Type != config.String:
			// That is what Compose makes of a variable which is not set.
		case isBitnami:
			bitnami = append(bitnami, e)
		default:
			plain = append(plain, e)
		}
	}
	return append(plain, bitnami...)
}

var (
	kafkaVariable = regexp.MustCompile(`(?m)^[ \t]*(?:export +|- +["']?)?(?:KAFKA_\w+|CLUSTER_ID)[ \t]*[=:]`)
	// assignment is a line of an env file, of a shell, or of either form of a Compose file's environment.
	assignment = regexp.MustCompile(`^(?:export +)?(?:(\w+)[ \t]*=|([A-Z][A-Z\d_]*):)[ \t]*` +
		`(?:"((?:[^"\\]|\\(?s:.))*)"|'([^']*)'|([^"'\s#](?:\\\n|.)*?|))(?:[ \t]+#.*|[ \t]*|\B#.*)(?:\n|$)`)
	// blockStart begins a value that YAML has on the next lines, as a JAAS configuration often is.
	blockStart  = regexp.MustCompile(`^(\w+):[ \t]+([|>])[+-]?[ \t]*(?:#.*)?$`)
	indentation = regexp.MustCompile(`[ \t]*\n\s*`)
	quotedItem  = regexp.MustCompile(`(?m)^([ \t]*)- +(?:(["'])(\w+=))?`)
	reference   = regexp.MustCompile(`\$\{(\w+)(?::?-([^}]*))?\}`)
	unescape    = strings.NewReplacer("\\\n", "", `\"`, `"`, `\\`, `\`, `\$`, `$`)
)

func isEnvFile(text string) bool { return kafkaVariable.MatchString(text) }

func parseEnvFile(path, text string) (Entries, error) {
	variables := map[string]entry{}
	text = quotedItem.ReplaceAllString(text, "$1$3$2") // - "A=b" becomes A="b"
	for line := 1; text != ""; {
		indent := len(text) - len(strings.TrimLeft(text, " \t"))
		text = text[indent:]
		taken, _, _ := strings.Cut(text, "\n")
		if block := blockStart.FindStringSubmatch(taken); block != nil {
			body := blockBody(text[len(taken):], indent)
			separator := map[string]string{"|": "\n", ">": " "}[block[2]]
			value := indentation.ReplaceAllString(strings.TrimSpace(body), separator)
			variables[block[1]], taken = entry{value: expand(value, variables), place: placeOf(path, line)}, taken+body
		} else if match := assignment.FindStringSubmatch(text); match != nil {
			value := expand(unescape.Replace(match[3])+strings.ReplaceAll(match[5], "\\\n", ""), variables) + match[4]
			variables[match[1]+match[2]] = entry{value: value, place: placeOf(path, line)}
			taken = strings.TrimSuffix(match[0], "\n")
		} else if strings.TrimSpace(taken) == "services:" {
			return nil, fmt.Errorf("%s: of a Compose file, give only the lines under the broker's environment",
				placeOf(path, line))
		} else if !isAside(taken) && !slices.Contains([]string{"environment:", "---"}, strings.TrimSpace(taken)) {
			return nil, fmt.Errorf("%s: the file has KAFKA_ variables, but this line is not NAME=VALUE, or its "+
				"quotes do not match", placeOf(path, line))
		}
		text, line = strings.TrimPrefix(text[len(taken):], "\n"), line+1+strings.Count(taken, "\n")
	}
	return entriesOf(variables), nil
}

// blockBody returns the lines at the start of the text that are indented by more, each after its line break.
func blockBody(text string, indent int) string {
	end := 0
	for end < len(text) {
		line, _, _ := strings.Cut(text[end+1:], "\n")
		if content := strings.TrimLeft(line, " \t"); content != "" && len(line)-len(content) <= indent {
			break
		}
		end += 1 + len(line)
	}
	return text[:end]
}

// expand replaces ${NAME} and ${NAME:-DEFAULT} as Compose does, unless that would leave nothing in their place.
func expand(value string, earlier map[string]entry) string {
	room := longestExpansion
	return reference.ReplaceAllStringFunc(value, func(written string) string {
		match := reference.FindStringSubmatch(written)
		found := cmp.Or(os.Getenv(match[1]), earlier[match[1]].value, match[2])
		if room -= len(found); room < 0 || found == "" && !strings.Contains(written, "-") {
			return written
		}
		return found
	})
}

// longestExpansion keeps variables that repeat each other from filling the memory.
const longestExpansion = 1 << 12
