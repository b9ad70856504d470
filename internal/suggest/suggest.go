// Package suggest finds the word that a user probably meant.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestWord bounds the work spent on input that is no typing mistake.
const longestWord = 256

// Hint returns what ends the message about an unknown word: `; did you mean "x"?`, or "" if nothing is near.
func Hint(word string, candidates []string) string { return Offer(Nearest(word, candidates)) }

// Offer is Hint for a suggestion that was found in another way, and may be empty.
func Offer(suggestion string) string {
	if suggestion == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", suggestion)
}

// Nearest returns the candidate closest to word, the first of equals, or "" if none is near. That is so too if the word
// is itself a candidate, since its spelling is then not what is wrong.
func Nearest(word string, candidates []string) (best string) {
	if len(word) > longestWord || slices.Contains(candidates, word) {
		return ""
	}
	bestScore := 0
	for _, candidate := range candidates {
		score, near := rate(strings.ToLower(word), strings.ToLower(candidate))
		if near && (best == "" || score < bestScore) {
			best, bestScore = candidate, score
		}
	}
	return best
}

// rate scores 2 for each keystroke, and allows one for every four letters. A word that is the start or a part of the
// candidate, as commit is of offset-commit, counts as between one and two keystrokes away.
func rate(word, candidate string) (score int, near bool) {
	keystrokes := distance(word, candidate)
	parts := strings.FieldsFunc(candidate, func(r rune) bool { return strings.ContainsRune("-_.", r) })
	if keystrokes > 1 && len(word) > 1 && (strings.HasPrefix(candidate, word) || slices.Contains(parts, word)) {
		return 3, true
	}
	return 2 * keystrokes, keystrokes <= max(1, len(word)/4) && keystrokes < max(len(word), len(candidate))
}

// IsSlip reports whether word is at most two keystrokes from one of the candidates.
func IsSlip(word string, candidates []string) bool {
	word = strings.ToLower(word[:min(len(word), longestWord)])
	return slices.ContainsFunc(candidates, func(other string) bool {
		return distance(word, strings.ToLower(other)) <= 2
	})
}

// distance counts two neighbours that have changed places as one keystroke, if nothing else differs.
func distance(word, candidate string) int {
	keystrokes := levenshtein.ComputeDistance(word, candidate)
	for i := 0; keystrokes == 2 && i+1 < len(word); i++ {
		if word[:i]+word[i+1:i+2]+word[i:i+1]+word[i+2:] == candidate {
			return 1
		}
	}
	return keystrokes
}
