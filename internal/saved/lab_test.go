package saved

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/core/node"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func encoded(s *core.Snapshot) []byte {
	var file bytes.Buffer
	must(0, Write(&file, s))
	return file.Bytes()
}

// spelt prints all that a snapshot holds, without the help of the encoder's comparisons.
func spelt(s *core.Snapshot) string {
	var text strings.Builder
	e := newEncoder(io.Discard)
	fmt.Fprintf(&text, "%s\n%v %d %d\n", e.encodeJSON(describeCluster(s)), s.Clock.Ahead, s.Controller.Image.Offset,
		s.Controller.NextProducerID)
	for _, t := range s.Controller.Image.Topics() {
		fmt.Fprintf(&text, "%s\n", e.encodeJSON(describeTopic(t)))
	}
	for _, d := range s.Disks {
		for _, r := range slices.SortedFunc(slices.Values(d.Replicas), func(a, b node.StoredReplica) int {
			return replicaName{key: a.Key}.compare(replicaName{key: b.Key})
		}) {
			log := r.Log
			layout := log.Layout()
			layout.ProducersUpTo, layout.Producers, layout.Transactions = 0, nil, nil // told below by their effect
			fmt.Fprintf(&text, "%s/%d on %d: %+v %+v\n  stable %d, aborted %v, producers %+v\n ", r.Topic, r.Key.Index,
				d.Broker, log.Marks(), layout, log.LastStable(), log.AbortedIn(log.Start(), log.End()), log.Producers())
			for _, b := range log.Batches() {
				fmt.Fprintf(&text, " %d-%d/%d/%x/%d", b.Base, b.Last, b.LeaderEpoch(), crc32.ChecksumIEEE(b.Bytes), b.Skew)
			}
			text.WriteString("\n")
		}
	}
	return text.String()
}

func wantSame(t *testing.T, when string, got, want *core.Snapshot) {
	t.Helper()
	have, need := strings.Split(spelt(got), "\n"), strings.Split(spelt(want), "\n")
	for i := range min(len(have), len(need)) {
		if have[i] != need[i] {
			t.Fatalf("%s, the file has\n%s\nand the cluster\n%s", when, have[i], need[i])
		}
	}
	if len(have) != len(need) {
		t.Fatalf("%s, the file has %d lines, and the cluster %d", when, len(have), len(need))
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("the error is %v, and lacks %q", err, part)
		}
	}
}

func folderWith(t *testing.T, content []byte) (dir, path string) {
	dir = t.TempDir()
	path = filepath.Join(dir, dataName)
	must(0, os.WriteFile(path, content, 0o600))
	return dir, path
}
