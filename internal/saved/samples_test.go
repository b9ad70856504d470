package saved_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/sasl"
	"github.com/ksim/ksim/internal/saved"
)

var newSamples = flag.String("new-samples", "", "write the samples of a new version of the format, such as v2")

const sampleScript = `
topic orders partitions=2 retention.ms=-1
topic table cleanup.policy=compact
topic gone
produce orders/0 value=trimmed
produce orders/0 value=kept header=h=1
produce orders/0 value=aborted transaction=t abort
produce orders/0 value=committed transaction=t
consume orders group=billing auto-commit=on isolation=read_committed
trim orders/0 1
produce table key=k value=old transaction=t
produce table key=k value=new transaction=t
compact table
seed gone value=a
recreate gone
set log.retention.ms=86400000
set-group billing consumer.session.timeout.ms=50000
quota user=alice producer_byte_rate=1000000
topic rotten replicas=2,3
seed rotten value=a
corrupt rotten/0 0 broker=3
kill 1
settle
produce orders/1 value=late`

const sampleChecks = `
check-invariants
settle
expect partition orders/0 log-start=1 isr=1,2,3
expect offset billing orders/0 committed=6
expect replica orders/1 broker=1 values=late
expect partition table/0 values=new
expect partition gone/0 log-end=0
expect transaction t state=CompleteCommit
consume orders/0 isolation=read_committed name=reader
expect rows reader values=kept,committed
produce orders/0 value=more transaction=t
expect audit findings=1 corrupt-copy=1`

func writeSamples(t *testing.T, version string) {
	l := open(t, t.TempDir())
	rules, err := acl.Parse("allow alice read topic=orders")
	check(t, err)
	credential, err := sasl.SHA256.CredentialFor("sample")
	check(t, err)
	login := metadata.Login{User: "alice", Hash: sasl.SHA256}
	l.Cluster.Provision([]metadata.SetCredential{{Login: login, Credential: credential}}, rules)
	l.run(sampleScript)
	for name, content := range map[string][]byte{".data": l.content(), ".snapshot": saved.Encoded(l.Cluster.Snapshot())} {
		file, err := os.OpenFile(filepath.Join("testdata", version+name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		check(t, err) // a sample that exists is never written again
		_, err = file.Write(content)
		check(t, err)
		check(t, file.Close())
	}
}

func TestTheSamplesOfEveryVersionOpen(t *testing.T) {
	if *newSamples != "" {
		writeSamples(t, *newSamples)
	}
	firstLine, _, _ := strings.Cut(string(saved.Encoded(start(t, core.Options{}).Cluster.Snapshot())), "\n")
	present := filepath.Join("testdata", "v"+strings.Fields(firstLine)[1]+".snapshot")
	_, err := os.Stat(present)
	check(t, err)
	paths, _ := filepath.Glob("testdata/*.snapshot")
	for _, path := range paths {
		s, err := saved.Load(path)
		check(t, err)
		content, err := os.ReadFile(strings.TrimSuffix(path, ".snapshot") + ".data")
		check(t, err)
		dir, _ := saved.FolderWith(t, content)
		for _, l := range []*lab{start(t, core.Options{From: s}), open(t, dir)} {
			l.run(sampleChecks)
			m := l.Cluster.Metadata()
			if len(m.ACLs) != 1 || len(m.Credentials) != 1 || len(m.Quotas) != 1 || len(m.Resources) != 1 ||
				m.ClusterConfig["log.retention.ms"] != "86400000" {
				t.Errorf("%s gives the metadata %+v", path, m)
			}
		}
	}
}

func TestASnapshotDoesNotAgeAndAFolderDoes(t *testing.T) {
	l := start(t, core.Options{})
	l.run("topic orders\nproduce orders value=a\nconsume orders group=g auto-commit=on")
	for resumes, want := range map[bool]string{
		false: "expect partition orders/0 values=a\nexpect offset g orders/0 committed=1",
		true:  "expect partition orders/0 log-start=1\nexpect offset g orders/0 committed=-1",
	} {
		yearLater := l.Cluster.Date().AddDate(1, 0, 0)
		start(t, core.Options{From: l.Cluster.Snapshot(), Resumes: resumes, Start: yearLater}).run("advance 1h\n" + want)
	}
}
