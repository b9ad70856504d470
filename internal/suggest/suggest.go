// Package suggest finds the word that a user probably meant.
package suggest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestWord bounds the work spent on input that is no typing mistake.
const longestWord = 256

// Nearest returns the candidate closest to word, the first of equals, or "" if there is none.
func Nearest(word string, candidates []string) string {
	word = strings.ToLower(word[:min(len(word), longestWord)])
	best, bestDistance := "", 0
	for _, candidate := range candidates {
		if d := levenshtein.ComputeDistance(word, strings.ToLower(candidate)); best == "" || d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	return best
}

// IsSlip reports whether word is at most two keystrokes from one of the candidates.
func IsSlip(word string, candidates []string) bool {
	return len(word) <= longestWord && levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(Nearest(word, candidates))) <= 2
}
