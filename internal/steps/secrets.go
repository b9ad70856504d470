package steps

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/config"
)

var (
	settingKey  = regexp.MustCompile(`([\w.-]+)\s*[=:]`)
	secretWords = []string{"password", "passphrase", "secret", "jaas", "keystore"}
)

// Redact cuts a line off at the first setting whose value is a secret. What follows goes too, as a
// badly quoted value has no clear end.
func Redact(line string) string {
	for _, at := range settingKey.FindAllStringSubmatchIndex(line, -1) {
		name := strings.ToLower(line[at[2]:at[3]])
		// An unknown name may be a slip, or have a listener's prefix.
		if s := config.Brokers.Find(name); s != nil && s.Type == config.Password || s == nil && soundsSecret(name) {
			return line[:at[1]] + "[hidden]"
		}
	}
	return line
}

func soundsSecret(text string) bool {
	return slices.ContainsFunc(secretWords, func(word string) bool { return strings.Contains(text, word) })
}
