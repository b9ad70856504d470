package outputs

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// A piece is a part of an output that it has taken from an input. Pieces are all that can be relied on in a text that
// has no steady shape, such as Protobuf with a time in it.
const (
	shortestPiece = 3
	longestPiece  = 64
)

// piecesOf returns those of a text, in order.
func (in *Inputs) piecesOf(text string) (pieces []string) {
	if !isBinary(text) {
		return slices.DeleteFunc(word().FindAllString(text, -1), func(w string) bool {
			return len(w) < shortestPiece || len(in.holders[w]) == 0
		})
	}
	if in.spellings == nil {
		in.spell()
	}
	for at := 0; at < len(text); at++ {
		for _, length := range in.spellingLengths {
			if end := at + length; end <= len(text) && in.spellings[text[at:end]] != "" &&
				!isInsideAnID(text, at, end) {
				pieces, at = append(pieces, text[at:end]), end-1
				break
			}
		}
	}
	return pieces
}

// spell lists how the inputs' texts, words and whole numbers may look among other bytes.
func (in *Inputs) spell() {
	in.spellings = map[string]string{}
	lengths := map[int]bool{}
	add := func(spelling, of string, shortest int) {
		if len(spelling) >= shortest && len(spelling) <= longestPiece && !strings.Contains(spelling, Any) {
			in.spellings[spelling], lengths[len(spelling)] = of, true
		}
	}
	for _, r := range in.records {
		eachLeaf(r.whole(), func(text string) { add(text, text, shortestPiece) })
	}
	for w := range in.holders {
		add(w, w, shortestPiece)
		if n, err := strconv.ParseUint(w, 10, 63); err == nil {
			size := (bits.Len64(n) + 7) / 8
			for _, encoded := range [][]byte{
				binary.AppendUvarint(nil, n), binary.AppendVarint(nil, int64(n)),
				binary.BigEndian.AppendUint64(nil, n)[8-size:], binary.LittleEndian.AppendUint64(nil, n)[:size],
			} {
				add(string(encoded), w, 2)
			}
		}
	}
	in.spellingLengths = slices.SortedFunc(maps.Keys(lengths), func(a, b int) int { return b - a })
}

// isInsideAnID is for digits that a random id has by chance. One letter on each side may be a tag or a length.
func isInsideAnID(text string, at, end int) bool {
	const idCharacters = "0123456789abcdefABCDEF-"
	if strings.Trim(text[at:end], idCharacters) != "" {
		return false
	}
	before, after := text[max(at-longestPiece, 0):at], text[end:min(end+longestPiece, len(text))]
	return len(before)-len(strings.TrimRight(before, idCharacters)) > 1 ||
		len(after)-len(strings.TrimLeft(after, idCharacters)) > 1
}

// coverChance adds the pieces that one run has more often than another.
func (m *mask) coverChance(runs [][]content) {
	counts := make([]map[[2]string]int, len(runs))
	for i, run := range runs {
		counts[i] = map[[2]string]int{}
		for _, tree := range run {
			eachText("", tree, func(path, text string) {
				if m.shapeless[path] {
					for _, piece := range m.inputs.piecesOf(text) {
						counts[i][[2]string{path, piece}]++
					}
				}
			})
		}
	}
	for piece, count := range counts[0] {
		m.byChance[piece] = slices.ContainsFunc(counts, func(other map[[2]string]int) bool {
			return other[piece] != count
		})
	}
}

func eachText(path string, tree any, visit func(path, text string)) {
	switch t := tree.(type) {
	case map[string]any:
		for name, field := range t {
			eachText(join(path, name), field, visit)
		}
	case []any:
		for i, item := range t {
			eachText(itemPath(path, i, item), item, visit)
		}
	case string:
		visit(path, t)
	}
}

// keepPieces is the pattern for a text without a steady shape.
func (m *mask) keepPieces(path, text string) string {
	pattern := Any
	for _, piece := range m.inputs.piecesOf(text) {
		if !m.byChance[[2]string{path, piece}] {
			pattern += piece + Any
		}
	}
	if pattern == Any {
		return m.ignore(path)
	}
	m.keptPieces = true
	m.ignore(fmt.Sprintf("all of %s but what it has from the input", path))
	return pattern
}
