package seed

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// spellKcatBytes rewrites a line in which kcat has printed binary data as it is, since JSON's reader would lose that.
// Any other line stays as it is.
func spellKcatBytes(line string) string {
	if utf8.ValidString(line) || !strings.HasPrefix(line, `{"topic":`) || !strings.Contains(line, `"payload":`) {
		return line
	}
	// Latin-1 has a character for each byte, and kcat escapes none above 127.
	text, _ := charmap.ISO8859_1.NewDecoder().String(line)
	r, err := ParseJSON(text)
	exact := err == nil && r.Dumped
	restore := func(data []byte) []byte {
		if len(data) == 0 {
			return data
		}
		data, err := charmap.ISO8859_1.NewEncoder().Bytes(data)
		exact = exact && err == nil
		return data
	}
	r.Key, r.Value = restore(r.Key), restore(r.Value)
	for i, h := range r.Headers {
		r.Headers[i].Key, r.Headers[i].Value = string(restore([]byte(h.Key))), restore(h.Value)
	}
	if !exact {
		return line
	}
	return LineOf(r).String()
}
