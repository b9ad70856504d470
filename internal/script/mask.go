package script

import (
	"io"
	"slices"
	"strings"
	"sync"
)

// shortestMasked keeps a password such as "x" or "test" from blotting out ordinary words.
const shortestMasked = 6

// mask hides the secrets of exec steps where programs print them, as in a usage message.
type mask struct {
	out      io.Writer
	secrets  []string
	replacer *strings.Replacer

	mu sync.Mutex
	// held may be the start of a secret whose rest is in the next write.
	held string
}

func newMask(out io.Writer, secrets []string) *mask {
	secrets = slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < shortestMasked })
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) }) // one may begin with another
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, "[hidden]")
	}
	return &mask{out: out, secrets: secrets, replacer: strings.NewReplacer(pairs...)}
}

func (m *mask) Write(p []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	text := m.held + string(p)
	end := m.settled(text)
	m.held = text[end:]
	_, err := m.replacer.WriteString(m.out, text[:end])
	return len(p), err
}

// settled returns how much of the text later writes cannot make a part of a secret.
func (m *mask) settled(text string) int {
	for at := 0; at < len(text); {
		step, rest := 1, text[at:]
		for _, secret := range m.secrets {
			if len(rest) < len(secret) && strings.HasPrefix(secret, rest) {
				return at
			}
			if strings.HasPrefix(rest, secret) {
				step = len(secret)
				break
			}
		}
		at += step
	}
	return len(text)
}

// flush writes what is held, once the programs have ended.
func (m *mask) flush() {
	m.mu.Lock()
	defer m.mu.Unlock()
	_, _ = m.replacer.WriteString(m.out, m.held) // nobody is left to tell
	m.held = ""
}
