package script

import (
	"strings"
	"testing"
)

func TestASecretIsMaskedWhereverTheWritesEnd(t *testing.T) {
	const text, want = "x huhunter2 hunter2-long abcabc hunter", "x hu[hidden] [hidden] [hidden] hunter"
	for size := 1; size <= len(text); size++ {
		var out strings.Builder
		m := newMask(&out, []string{"x", "hunter2", "hunter2-long", "abcabc"})
		for at := 0; at < len(text); at += size {
			m.Write([]byte(text[at:min(at+size, len(text))]))
		}
		if m.flush(); out.String() != want {
			t.Errorf("in writes of %d: %s", size, &out)
		}
	}
}
