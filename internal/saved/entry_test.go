package saved

import (
	"bufio"
	"bytes"
	"errors"
	"strconv"
	"testing"
)

func TestCommitsAreAppliedWholeAndInOrderAcrossHandOvers(t *testing.T) {
	const commits = entriesAtOnce + 7
	var file bytes.Buffer
	w := entryWriter{out: bufio.NewWriter(&file)}
	for i := range 3*commits + 2 { // the last commit does not end
		w.write([]kind{batchesEntry, replicaEntry, commitEntry}[i%3], []byte(strconv.Itoa(i)))
	}
	must(0, w.flush())
	for _, failAt := range []int{-1, 0, 2 * entriesAtOnce, 3*commits - 1} {
		applied, r := 0, entryReader{in: bytes.NewReader(file.Bytes()), size: int64(file.Len())}
		end, err := r.readCommits(func(e entry) error {
			if string(e.body) != strconv.Itoa(applied) {
				t.Errorf("entry %d is %s", applied, e.body)
			}
			if applied++; applied-1 == failAt {
				return errMalformed
			}
			return nil
		})
		wantEnd := file.Len() - 2*(headerSize+len(strconv.Itoa(3*commits)))
		if failAt < 0 && (err != nil || applied != 3*commits || end != int64(wantEnd)) ||
			failAt >= 0 && (!errors.Is(err, errMalformed) || applied != failAt+1) {
			t.Errorf("failing at %d: %d entries were applied, up to byte %d: %v", failAt, applied, end, err)
		}
	}
}
