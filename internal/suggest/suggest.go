// Package suggest finds the word that a user probably meant.
package suggest

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestWord bounds the work spent on input that is no typing mistake.
const longestWord = 256

// Nearest returns the candidate closest to word, the first of equals, or "" if there is none. One
// that word abbreviates counts as between one and two keystrokes away.
func Nearest(word string, candidates []string) string {
	best, bestScore := "", 0
	for _, candidate := range candidates {
		score := 2 * distance(word, candidate)
		if strings.HasPrefix(candidate, word) {
			score = min(score, 3)
		}
		if best == "" || score < bestScore {
			best, bestScore = candidate, score
		}
	}
	return best
}

// IsSlip reports whether word is at most two keystrokes from one of the candidates.
func IsSlip(word string, candidates []string) bool {
	return slices.ContainsFunc(candidates, func(candidate string) bool { return distance(word, candidate) <= 2 })
}

func distance(word, candidate string) int {
	return levenshtein.ComputeDistance(strings.ToLower(word[:min(len(word), longestWord)]), strings.ToLower(candidate))
}
