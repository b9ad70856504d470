package batch

import "hash/maphash"

var digestSeed = maphash.MakeSeed()

// Digest covers keys, values and headers. Digests are only ever compared, so the seed changes no result.
func Digest(records ...Record) uint64 {
	var hash maphash.Hash
	hash.SetSeed(digestSeed)
	field := func(data []byte) {
		n := len(data)
		if data == nil {
			n = -1
		}
		maphash.WriteComparable(&hash, n)
		_, _ = hash.Write(data) // it cannot fail
	}
	for _, r := range records {
		field(r.Key)
		field(r.Value)
		maphash.WriteComparable(&hash, len(r.Headers))
		for _, h := range r.Headers {
			field([]byte(h.Key))
			field(h.Value)
		}
	}
	return hash.Sum64()
}
