package saved_test

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/chaos"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/saved"
	"github.com/ksim/ksim/internal/seed"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/testseed"
)

var runs = flag.Int("runs", testseed.Repeats(3), "how many random runs to compare with their folders")

// lab is a cluster without sockets that stores after each turn, as a server does.
type lab struct {
	*steps.Offline
	t       *testing.T
	runner  *steps.Runner
	folder  *saved.Folder
	path    string
	notices []string
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, options core.Options) *lab {
	t.Helper()
	options.Brokers, options.Start = 3, cmp.Or(options.Start, steps.OfflineStart)
	host, err := steps.NewOffline(options)
	check(t, err)
	l := &lab{Offline: host, t: t}
	l.runner = &steps.Runner{Host: l}
	return l
}

var fewPartitions = map[string]string{"offsets.topic.num.partitions": "2", "transaction.state.log.num.partitions": "2"}

func open(t *testing.T, dir string) *lab {
	t.Helper()
	var notices []string
	folder, state, err := saved.OpenFolder(dir, func(text string) { notices = append(notices, text) })
	check(t, err)
	t.Cleanup(folder.Close)
	l := start(t, core.Options{From: state, Resumes: true, Store: folder, Settings: fewPartitions})
	l.folder, l.path, l.notices = folder, filepath.Join(dir, "ksim.data"), notices
	if state == nil {
		folder.StartAnew()
	}
	check(t, folder.Store(l.Cluster))
	return l
}

func (l *lab) Do(f func(*core.Cluster) error) error {
	err := l.Offline.Do(f)
	if l.folder != nil {
		check(l.t, l.folder.Store(l.Cluster))
	}
	return err
}

func (l *lab) try(text string) error {
	l.t.Helper()
	script, err := steps.Parse("", text)
	check(l.t, err)
	err = l.runner.Run(l.t.Context(), script, io.Discard)
	_ = l.Do(func(*core.Cluster) error { return nil })
	return err
}

func (l *lab) run(text string) {
	l.t.Helper()
	check(l.t, l.try(text))
}

func (l *lab) stored() *core.Snapshot {
	l.t.Helper()
	l.folder.AwaitRewrite()
	s, err := saved.Load(l.path)
	check(l.t, err)
	return s
}

func (l *lab) content() []byte {
	l.t.Helper()
	l.folder.AwaitRewrite()
	content, err := os.ReadFile(l.path)
	check(l.t, err)
	return content
}

func randomStep(r *rand.Rand) string {
	topic := []string{"plain", "table", "brief"}[r.IntN(3)]
	choices := []string{
		fmt.Sprintf("produce %s key=k%d count=%d acks=1 timeout=2s", topic, r.IntN(3), 1+r.IntN(4)),
		fmt.Sprintf("produce %s key=k%d count=3 rate=10 background", topic, r.IntN(3)),
		fmt.Sprintf("produce %s key=k%d count=2 transaction=t%d timeout=2s", topic, r.IntN(3), r.IntN(2)),
		fmt.Sprintf("produce %s key=k count=2 transaction=t%d abort timeout=2s", topic, r.IntN(2)),
		"produce table key=k0 tombstone timeout=2s",
		"consume " + topic + " group=g auto-commit=on timeout=2s",
		"compact table", "compact __consumer_offsets", "recreate " + topic,
		fmt.Sprintf("trim plain/0 %d", r.IntN(8)),
		fmt.Sprintf("advance %ds", 1+r.IntN(400)),
		fmt.Sprintf("%s %d", []string{"kill", "powerloss", "wipe", "stall", "isolate"}[r.IntN(5)], 1+r.IntN(3)),
		fmt.Sprintf("chaos for=20s seed=%d faults=%s", r.Int(), strings.Join(chaos.Kinds(), ",")),
		"heal\nstart all\nsettle", "heal\nstart all",
		fmt.Sprintf("quota client=c producer_byte_rate=%d", 1e6+r.IntN(5)),
	}
	return choices[r.IntN(len(choices))]
}

func TestAFolderFollowsRandomRunsAndTheirRestartsFindNothingWrong(t *testing.T) {
	for seed := range uint64(*runs) {
		r, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		l := open(t, dir)
		l.run("topic plain partitions=2\ntopic table cleanup.policy=compact delete.retention.ms=1000\n" +
			"topic brief retention.ms=60000 segment.ms=10000 unclean.leader.election.enable=true")
		for i := range 40 {
			step := randomStep(r)
			_ = l.try(step) // many a step cannot be done under the faults before it
			if i%10 == 0 {
				_ = l.seedBig("brief")
			}
			when := fmt.Sprintf("with seed %d, after step %d, %.60s", seed, i, step)
			if saved.WantSame(t, when, l.stored(), l.Cluster.Snapshot()); i%10 != 9 {
				continue
			}
			wantCleanRestart(t, when, l.Cluster.Snapshot())
			l.folder.Close()
			l = open(t, dir)
		}
	}
}

// wantCleanRestart reads all that a restored cluster has, once the elections that the saved one had coming are over.
func wantCleanRestart(t *testing.T, when string, s *core.Snapshot) {
	t.Helper()
	before := saved.Encoded(s)
	l := start(t, core.Options{From: s})
	l.run("check-invariants\nsettle")
	settled := l.Cluster.Audit()
	_ = l.try("consume plain group=g auto-commit=on\nconsume table group=g auto-commit=on\nproduce plain count=2\nconsume plain group=g auto-commit=on")
	l.run("compact table\nrolling-restart\nsettle\nexpect invariants broken=0")
	a := l.Cluster.Audit()
	// No follower can copy a damaged batch, so the restarts may well lose it.
	if a.Lost != settled.Lost && settled.Corrupt == 0 ||
		a.Skipped+a.Vanished+a.Duplicated+a.LostCommits+a.RewoundCommits+a.HangingTransactions > 0 {
		t.Fatalf("%s, the audit of the restored cluster is %v", when, a)
	}
	if !bytes.Equal(before, saved.Encoded(s)) {
		t.Fatalf("%s, a cluster has changed its snapshot", when)
	}
}

func TestAMixedClusterKeepsItsReleasesAndItsFeatures(t *testing.T) {
	l := start(t, core.Options{KafkaVersion: "4.0", Settings: map[string]string{"2:kafka-version": "3.9"}})
	l.run("topic plain\nupgrade 1 2 4.4\nfeatures group.version=1\nupgrade 3 3.6 force\nkill controller")
	path := filepath.Join(t.TempDir(), "snapshot")
	check(t, os.WriteFile(path, saved.Encoded(l.Cluster.Snapshot()), 0o600))
	s, err := saved.Load(path)
	check(t, err)
	start(t, core.Options{From: s}).run(`
		expect controller state=running metadata.version=21 group.version=1 transaction.version=0
		expect broker 2 kafka-version=4.4 state=running
		expect broker 3 kafka-version=3.6 state=down
		upgrade 3 4.0
		wait partition plain/0 isr=1,2,3`)
	_, err = core.New(core.Options{From: s, Settings: map[string]string{"1:kafka-version": "4.0"}})
	if err == nil || !strings.Contains(err.Error(), "use the step upgrade") {
		t.Errorf("another release for a saved broker gives %v", err)
	}
}

// twoCommits returns a folder's file, and where the commit of its last record begins.
func twoCommits(t *testing.T) (content []byte, last int) {
	l := open(t, t.TempDir())
	l.run("topic orders replication=1\nseed orders value=a")
	last = len(l.content())
	l.run("seed orders value=b")
	return l.content(), last
}

func logEnd(s *core.Snapshot) (end int64) {
	for _, d := range s.Disks {
		for _, r := range d.Replicas {
			end = max(end, r.Log.End())
		}
	}
	return end
}

func TestATornTailIsDroppedWithANotice(t *testing.T) {
	content, last := twoCommits(t)
	for size := last; size < len(content); size++ {
		for _, zeros := range []int{0, 4096} {
			torn := slices.Concat(content[:size], make([]byte, zeros))
			if bytes.HasPrefix(torn, content) {
				continue // the commit ends in zeros itself
			}
			s, end, err := saved.Decode(bytes.NewReader(torn), int64(len(torn)))
			if err != nil || end != int64(last) || logEnd(s) != 1 {
				t.Fatalf("cut to %d bytes and %d zeros, the file is whole up to %d, not %d: %v", size, zeros, end, last, err)
			}
		}
	}
	dir, path := saved.FolderWith(t, content[:len(content)-1])
	_, err := saved.Load(path)
	saved.WantError(t, err, path, "it is cut off")
	l := open(t, dir)
	if len(l.notices) != 1 || !strings.Contains(l.notices[0], path+" ended within a write") {
		t.Fatalf("the notices are %q", l.notices)
	}
	l.run("seed orders value=c\nexpect partition orders/0 values=a,c")
	saved.WantSame(t, "after a torn tail", l.stored(), l.Cluster.Snapshot())
}

func TestEveryDamagedByteIsFound(t *testing.T) {
	content, _ := twoCommits(t)
	for i := range content {
		content[i] ^= 0x04
		if _, _, err := saved.Decode(bytes.NewReader(content), int64(len(content))); err == nil {
			t.Fatalf("a flipped bit in byte %d of %d passes", i, len(content))
		}
		content[i] ^= 0x04
	}
}

func TestAFileThatCannotBeReadIsRefusedAndLeftAlone(t *testing.T) {
	content, last := twoCommits(t)
	damaged := bytes.Clone(content)
	damaged[last+20]++
	for why, bad := range map[string][]byte{
		fmt.Sprintf("it is damaged at byte %d", last): damaged,
		"it has version 99 of the format":             bytes.Replace(content, []byte("state 1"), []byte("state 99"), 1),
		"it is not saved state of ksim":               {},
		"it is cut off":                               content[:40],
		"its line ends were converted":                bytes.ReplaceAll(content, []byte("\n"), []byte("\r\n")),
	} {
		dir, path := saved.FolderWith(t, bad)
		for range 2 { // the first leaves no lock behind
			_, _, err := saved.OpenFolder(dir, nil)
			saved.WantError(t, err, path, why)
		}
		if now, _ := os.ReadFile(path); !bytes.Equal(now, bad) {
			t.Errorf("%s, and the file was changed", why)
		}
	}
}

func TestAFolderHasOneUserAndOnlyItsOwnerReadsIt(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "folder")
	l := open(t, dir)
	_, _, err := saved.OpenFolder(dir, nil)
	saved.WantError(t, err, "another ksim is using", dir)
	for _, path := range []string{dir, l.path} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s is %v: %v", path, info, err)
		}
	}
}

func TestStartUpSecretsAreNotSaved(t *testing.T) {
	settings := map[string]string{"ssl.key.password": "hunter2", "2:sasl.jaas.config": "hunter2", "num.partitions": "7"}
	content := saved.Encoded(start(t, core.Options{Settings: settings}).Cluster.Snapshot())
	if bytes.Contains(content, []byte("hunter2")) || !bytes.Contains(content, []byte(`"num.partitions":"7"`)) {
		t.Fatalf("the file is %s", content)
	}
}

const big = 400_000

func (l *lab) seedBig(topic string) error {
	return l.Do(func(c *core.Cluster) error {
		return c.Seed(topic, []seed.Record{{Key: []byte("k"), Value: make([]byte, big)}})
	})
}

func TestReplicasShareTheirBatchesAndDeletionsFreeSpace(t *testing.T) {
	for name, free := range map[string]string{
		"trim":       "trim orders/0 5",
		"retention":  "set orders retention.ms=1000\nadvance 10m",
		"compaction": "set orders cleanup.policy=compact\ncompact orders",
		"deletion":   "recreate orders",
	} {
		l := open(t, t.TempDir())
		l.run("topic orders\nstall 3")
		for range 6 {
			check(t, l.seedBig("orders"))
		}
		l.run("heal\nsettle\nexpect replica orders/0 broker=3 log-end=6")
		if size := len(l.content()); size < 6*big || size > 6*big+big/10 {
			t.Fatalf("three replicas of %d bytes take %d", 6*big, size)
		}
		l.run(free + "\nsettle\nseed orders key=other value=later") // which may come while the file is rewritten
		if size := len(l.content()); size > big+big/10 {
			t.Errorf("after %s, the file still has %d bytes", name, size)
		}
		l.run("seed orders key=other value=last")
		saved.WantSame(t, "after "+name, l.stored(), l.Cluster.Snapshot())
	}
}

func TestAFullDiskRefusesRecordsAndTakesCommits(t *testing.T) {
	l := open(t, t.TempDir())
	l.run("topic orders\nproduce orders value=a")
	l.folder.SetFreeSpace(1 << 20)
	saved.WantError(t, l.try("seed orders value=b"), "is full")
	l.run("produce orders value=b retries=0 idempotent=off\nexpect result error=KAFKA_STORAGE_ERROR\n" +
		"consume orders group=g auto-commit=on\nexpect offset g orders/0 committed=1")
	l.folder.SetFreeSpace(1 << 30)
	l.run("produce orders value=c\nexpect partition orders/0 values=a,c")
}

func TestAFailedWriteIsToldAndLeavesWhatWasStored(t *testing.T) {
	dir := t.TempDir()
	l := open(t, dir)
	l.run("topic orders\nseed orders value=a")
	l.folder.BreakFile()
	check(t, l.Cluster.Seed("orders", []seed.Record{{Value: []byte("b")}}))
	saved.WantError(t, l.folder.Store(l.Cluster), "cannot write to "+l.path)
	l.folder.Close()
	open(t, dir).run("expect partition orders/0 values=a")
}
