package grammar

import (
	"regexp"
	"strings"

	"github.com/ksim/ksim/internal/config"
)

const hidden = "[hidden]"

var (
	// named finds what comes before a value: NAME=, NAME: or a flag and its space.
	named = regexp.MustCompile(`([\w.-]+)\\?["']?\s*[=:]|\B(--?\w[\w.-]*)\s+`)
	// login finds a password by its place: in a URL, or in --user NAME:PASSWORD.
	login = regexp.MustCompile(`(://[^\s/:@]*:)[^\s/]*@|(\B(?:--user|-u)[\s=]+[^\s:]*:)`)

	bareValue  = regexp.MustCompile(`[^\s"'@&;]+`)
	wordStart  = regexp.MustCompile(`([a-z])([A-Z])`)
	secretName = regexp.MustCompile(`pass-?(w(or)?d|phrase)|secret|token|credential|jaas|key-?store|authorization|` +
		`(api|access|private|\w[-_.])keys?$|(^|[-_.]|db|pg)(pass|pwd?|auth|creds)$`)
	// harmlessName is a record's key, or says where a secret is or how it is used.
	harmlessName = regexp.MustCompile(`(partition|record|message|routing|primary|sort|public)[-_.]keys?$|` +
		`[-_.](file|path|dir|location|stdin|type|ttl|timeout|ms|seconds|endpoint)$`)
)

// Redact hides the secrets in a line. An exec step loses only their values. Any other line is cut off at
// the first, as a badly quoted value has no clear end.
func Redact(line string) string {
	tokens, err := Tokenize(line)
	if err != nil || len(tokens) == 0 || !runsCommand(tokens[0].String()) {
		return CutAtSecret(line)
	}
	shown := RedactCommand(wordsOf(tokens))
	for i, word := range shown {
		tokens[i].Value = strings.TrimPrefix(word, tokens[i].prefix())
	}
	return Print(tokens[0].Value, tokens[1:len(shown)]...)
}

func runsCommand(verb string) bool {
	return strings.EqualFold(verb, "exec") || strings.EqualFold(verb, "service")
}

// RedactCommand returns the words of a command, with the values of its secret variables and flags hidden.
func RedactCommand(words []string) []string {
	shown := make([]string, 0, len(words))
	for i := range words {
		open, secret := splitWord(words, i)
		if secret == "" {
			shown = append(shown, open)
			continue
		}
		shown = append(shown, open+hidden)
		if OpensQuote(secret) { // it was meant to go on in the next words
			break
		}
	}
	return shown
}

// Secrets returns what Redact hides of a step that runs a command.
func Secrets(verb string, arguments []Token) (secrets []string) {
	if !runsCommand(verb) {
		return nil
	}
	words := wordsOf(arguments)
	for i := range words {
		// In a line for a shell, a secret may end sooner than the word, and others may follow.
		for _, rest := splitWord(words, i); rest != ""; rest = rest[max(1, secretStart(rest)):] {
			secrets = append(secrets, rest, bareValue.FindString(rest))
		}
	}
	return secrets
}

func wordsOf(tokens []Token) (words []string) {
	for _, t := range tokens {
		words = append(words, t.prefix()+t.Value)
	}
	return words
}

func (t Token) prefix() string {
	if t.Key == "" {
		return ""
	}
	return t.Key + "="
}

// splitWord cuts a word where its first secret begins. The word may be a whole line for a shell.
func splitWord(words []string, i int) (open, secret string) {
	word, flag := words[i], ""
	followsFlag := i > 0 && strings.HasPrefix(words[i-1], "-") && !strings.ContainsAny(words[i-1], "=: ")
	if followsFlag && !strings.HasPrefix(word, "--") {
		flag = words[i-1] + " "
	}
	at := max(0, secretStart(flag+word)-len(flag))
	return word[:at], word[at:]
}

// CutAtSecret hides all from the first secret on.
func CutAtSecret(text string) string {
	if at := secretStart(text); at < len(text) {
		return text[:at] + hidden
	}
	return text
}

// secretStart returns the length of the text if it has no secret.
func secretStart(text string) int {
	start := len(text)
	if !strings.ContainsAny(text, "=:-") {
		return start
	}
	if strings.Contains(text, ":") { // saves most steps a slow search
		if at := login.FindStringSubmatchIndex(text); at != nil {
			start = max(at[3], at[5])
		}
	}
	for _, at := range named.FindAllStringSubmatchIndex(text, -1) {
		if isSecret(text[max(at[2], at[4]):max(at[3], at[5])]) {
			return min(start, at[1])
		}
	}
	return start
}

func isSecret(name string) bool {
	if s := config.BrokerSetting(strings.ToLower(name)); s.Type != 0 {
		return s.IsSecret()
	}
	name = strings.ToLower(wordStart.ReplaceAllString(name, "$1-$2"))
	return secretName.MatchString(name) && !harmlessName.MatchString(name)
}
