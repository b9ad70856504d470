package groups

import "unicode/utf16"

// JavaHash is the hash code of a string in Java, which decides where a group or a transactional id lives.
func JavaHash(s string) (hash int32) {
	for _, unit := range utf16.Encode([]rune(s)) {
		hash = 31*hash + int32(unit)
	}
	return hash
}
