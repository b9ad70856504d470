package configfile

import (
	"fmt"
	"strings"

	"github.com/magiconair/properties"
)

// parseProperties gives the library one whole line at a time, as it neither tells line numbers nor continues a key.
func parseProperties(path, text string) (all Entries, err error) {
	loader, lines := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}, strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		place, line := placeOf(path, i+1), unindented(lines[i])
		if line == "" || line[0] == '#' || line[0] == '!' {
			continue
		}
		var whole strings.Builder
		for ; continues(line); line = unindented(lines[i]) {
			whole.WriteString(line[:len(line)-1])
			if i++; i == len(lines) {
				lines = append(lines, "")
			}
		}
		file, err := loader.LoadBytes([]byte(whole.String() + line + "\n"))
		if err != nil && strings.Contains(err.Error(), "unicode") {
			return nil, fmt.Errorf(`%s: \u starts an escape, so write a Windows path with / or \\`, place)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: the line is not KEY=VALUE", place)
		}
		for key, value := range file.Map() {
			all = append(all, entry{key, value, place, fromProperties})
		}
	}
	return all, nil
}

func unindented(line string) string { return strings.TrimLeft(line, " \t\f") }

// continues reports a line that ends with a backslash which no other escapes.
func continues(line string) bool { return (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 }
