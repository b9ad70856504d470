package jsonschema

import (
	"crypto/sha256"
	"slices"
	"strconv"

	"github.com/ksim/ksim/internal/schema/source"
)

// digest is equal for values that JSON Schema calls equal: 1 and 1.0, or objects in any order.
type digest [sha256.Size]byte

// digests works each out once, so that nested values cost no more than flat ones.
type digests map[*source.Value]digest

func (d digests) of(v *source.Value) digest {
	if known, ok := d[v]; ok {
		return known
	}
	content := []byte{byte(v.Kind)}
	if exact := v.Rat(); exact != nil {
		content = append(content, exact.Num().Text(16)+"/"+exact.Denom().Text(16)...)
	} else {
		content = append(content, v.Text...)
	}
	for _, item := range v.Items {
		inner := d.of(item)
		content = append(content, inner[:]...)
	}
	for _, m := range slices.SortedFunc(slices.Values(v.Members), source.ByKey) {
		inner := d.of(m.Value)
		content = append(strconv.AppendQuote(content, m.Key), inner[:]...)
	}
	d[v] = sha256.Sum256(content)
	return d[v]
}
