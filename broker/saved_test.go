package broker_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/ksim/ksim/broker"
)

func prepared(t *testing.T, script string, options ...broker.Option) *broker.Snapshot {
	t.Helper()
	c := broker.Start(t, append(options, broker.ManualClock(), broker.Topic("orders", "replicas=2,3,1"))...)
	c.Run(t.Context(), script)
	return c.Snapshot()
}

func TestEachBrokerCanFail(t *testing.T) {
	prepared := broker.Start(t, broker.Topic("orders"))
	prepared.Seed("orders", "a", "b")
	snapshot := prepared.Snapshot()

	for _, b := range prepared.Brokers() {
		t.Run(b.Address, func(t *testing.T) {
			t.Parallel()
			c := broker.Start(t, broker.From(snapshot))
			c.Wipe(b.ID)
			c.Settle()
			c.Run(t.Context(), "expect partition orders/0 values=a,b")
		})
	}
}

func TestClustersFromOneSnapshotGoTheirOwnWays(t *testing.T) {
	snapshot := prepared(t, "produce orders value=a\nconsume orders group=billing auto-commit=on\nseed orders value=b")
	for i := range 3 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			c, own := broker.Start(t, broker.From(snapshot), broker.ManualClock()), fmt.Sprint(i)
			c.Run(t.Context(), "check-invariants\nexpect partition orders/0 leader=2 isr=1,2,3")
			mustProduce(t, newClient(t, c), own)
			member := billing(t, c, "member")
			equal(t, "the group's records", poll(t, member, 2), []string{"b", own})
			commitPolled(t, member)
			member.Close()
			c.Run(t.Context(), "expect audit acknowledged=1 findings=0")

			c.Kill(2)
			c.Settle()
			epoch := c.Partition("orders", 0).LeaderEpoch
			c.Reset()
			c.Run(t.Context(), "expect partition orders/0 leader=2 values=a,b\nexpect offset billing orders/0 committed=1")
			if now := c.Partition("orders", 0).LeaderEpoch; now <= epoch {
				t.Errorf("the leader epoch went from %d to %d, and clients would ignore that", epoch, now)
			}
		})
	}
}

func TestTheAuditOfARestoredCluster(t *testing.T) {
	const mixed = "produce orders count=2\nproduce orders transaction=t abort\nproduce orders transaction=t\n"
	for name, c := range map[string]struct{ before, after string }{
		"a loss of committed records": {mixed, "wipe all\nstart all\nsettle\nexpect audit acknowledged=0 lost=3"},
		"a loss of one copy":          {mixed, "wipe 2\nsettle\nexpect audit lost=0 undecided=0"},
		"a power loss":                {mixed, "powerloss all\nstart all\nsettle\nexpect audit lost=0"},
		"a trim":                      {mixed + "trim orders/0 1", "trim orders/0 2\nwipe all\nstart all\nsettle\nexpect audit lost=1"},
		"a deletion":                  {mixed, "recreate orders\nsettle\nexpect audit findings=0"},
		"a damaged batch":             {mixed + "corrupt orders/0 0", "expect audit corrupt=2 lost=0"},
		"a damaged batch on a broker that had crashed": {
			mixed + "corrupt orders/0 0\nkill 2", "settle\nexpect partition orders/0 isr=1,2,3\nexpect audit findings=0",
		},
		"a commit past unread records": {
			"produce orders count=2\nconsume orders group=g auto-commit=on\nproduce orders count=3",
			"commit group=g orders/0 offset=5\nexpect audit skipped=3",
		},
		"brokers that were down": {
			"stall 1\nproduce orders acks=all\nkill 2 3",
			"settle\nexpect partition orders/0 isr=1,2,3 log-end=1\nexpect audit lost=0",
		},
	} {
		t.Run(name, func(t *testing.T) {
			broker.Start(t, broker.From(prepared(t, c.before)), broker.ManualClock()).Run(t.Context(), c.after)
		})
	}
}

func TestOptionsBesideASnapshot(t *testing.T) {
	snapshot := prepared(t, "add-broker", broker.KafkaVersion("4.0"), broker.Set("num.partitions=2", "log.retention.hours=1"))
	var notices []string
	c := broker.Start(t, broker.From(snapshot), broker.ManualClock(), broker.Set("num.partitions=5", "min.insync.replicas=2"),
		broker.Topic("orders", "partitions=9"), broker.Topic("fresh"),
		broker.Logf(func(format string, args ...any) { notices = append(notices, fmt.Sprintf(format, args...)) }))
	equal(t, "brokers", len(c.Brokers()), 4)
	c.Run(t.Context(), "expect topic orders partitions=1\nexpect topic fresh partitions=5\n"+
		"seed orders value=a partition=0\nadvance 2h\nexpect partition orders/0 log-start=1\n"+
		"stop 1 3\nproduce orders/0 retries=0 idempotent=off\nexpect result error=NOT_ENOUGH_REPLICAS")
	if !strings.Contains(strings.Join(notices, "\n"), "the saved topic orders keeps its partitions") {
		t.Errorf("the notices are %q", notices)
	}
	for why, option := range map[string]broker.Option{
		"has 4 brokers, not 5":            broker.Brokers(5),
		"Kafka 4.0, not 3.9":              broker.KafkaVersion("3.9"),
		"must come from Cluster.Snapshot": broker.From(nil),
		"needs a folder":                  broker.DataDir(""),
	} {
		_, err := broker.New(broker.From(snapshot), option)
		wantError(t, err, why)
	}
}

func TestASnapshotFileKeepsUsersAndTime(t *testing.T) {
	path := filepath.Join(t.TempDir(), "shop.snapshot")
	snapshot := prepared(t, "advance 48h\nseed orders value=a", broker.User("alice", "secret"), broker.ACL("allow alice all topic=orders"))
	equal(t, "saving", snapshot.Save(path), nil)
	snapshot, err := broker.LoadSnapshot(path)
	equal(t, "loading", err, nil)
	c := broker.Start(t, broker.From(snapshot), broker.SASL())
	if ahead := time.Until(c.Now()); ahead < 47*time.Hour {
		t.Errorf("the cluster's clock is ahead by %v", ahead)
	}
	alice := newClient(t, c, kgo.SASL(scram.Auth{User: "alice", Pass: "secret"}.AsSha512Mechanism()))
	mustProduce(t, alice, "b")
	c.CreateTopic("other")
	wantError(t, alice.ProduceSync(limited(t), &kgo.Record{Topic: "other"}).FirstErr(), "TOPIC_AUTHORIZATION_FAILED")
	c.Run(t.Context(), "advance 167h\nexpect partition orders/0 values=a,b")
}

func TestSavedUsersLogInAsBefore(t *testing.T) {
	validate := broker.OAuth(anyToken)
	from := broker.From(prepared(t, "", broker.User("alice", "secret"), validate))
	c := broker.Start(t, from, broker.SASL())
	login := func(password string) kgo.Opt {
		return kgo.SASL(plain.Auth{User: "alice", Pass: password}.AsMechanism())
	}
	equal(t, "her password", ping(t, c, login("secret")), nil)
	wantError(t, ping(t, c, login("guess")), "SASL_AUTHENTICATION_FAILED")
	// Without the validator, any token would pass.
	wantError(t, ping(t, c, kgo.SASL(oauth.Auth{Token: "any"}.AsMechanism())), "UNSUPPORTED_SASL_MECHANISM")

	var notices []string
	broker.Start(t, from, broker.Logf(func(format string, args ...any) { notices = append(notices, fmt.Sprintf(format, args...)) }))
	if !strings.Contains(strings.Join(notices, "\n"), "no listener asks for SASL") {
		t.Errorf("the notices are %q", notices)
	}
}

// frontDoor leads clients to the latest of several clusters in memory.
type frontDoor struct {
	current atomic.Pointer[broker.Cluster]
}

func (d *frontDoor) open(t *testing.T, options ...broker.Option) *broker.Cluster {
	d.current.Store(broker.Start(t, options...))
	return d.current.Load()
}

func (d *frontDoor) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := d.current.Load().Dial(ctx, network, address)
	if err != nil {
		return nil, &net.OpError{Op: "write", Err: os.NewSyscallError("write", syscall.EPIPE)}
	}
	return conn, nil
}

func TestAConnectionInMemoryFailsAsASocketDoes(t *testing.T) {
	c := broker.Start(t, broker.InMemory(), broker.ManualClock())
	conn, err := c.Dial(t.Context(), "tcp", c.Addrs()[0])
	equal(t, "dialling", err, nil)
	c.Kill(1)
	_, err = conn.Read(make([]byte, 1))
	equal(t, "reading", errors.Is(err, io.EOF), true)
	equal(t, "setting a deadline", conn.SetDeadline(time.Time{}), nil)
	_, err = conn.Write([]byte{0})
	_, ofSystem := errors.AsType[*os.SyscallError](err)
	equal(t, "writing gives the system's EPIPE", ofSystem && errors.Is(err, syscall.EPIPE), true)
	conn.Close()
	_, err = conn.Read(make([]byte, 1))
	equal(t, "reading after Close", errors.Is(err, net.ErrClosed), true)
}

func TestAResetOfAFolderCanBeUndone(t *testing.T) {
	dir := t.TempDir()
	c := broker.Start(t, broker.DataDir(dir), broker.ManualClock(), broker.Topic("orders"))
	c.Run(t.Context(), "seed orders value=precious\nreset\nseed orders value=junk\nreset")
	c.Close()
	equal(t, "moving it back", os.Rename(filepath.Join(dir, "ksim.before-reset"), filepath.Join(dir, "ksim.data")), nil)
	equal(t, "the topic", broker.Start(t, broker.DataDir(dir)).CommittedValues("orders", 0), []string{"precious"})
}

func TestClientsCarryOnAcrossARestartWithAFolder(t *testing.T) {
	options := []broker.Option{
		broker.DataDir(t.TempDir()), broker.InMemory(), broker.Topic("orders"), broker.Init("seed orders value=seeded"),
	}
	var door frontDoor
	c := door.open(t, options...)
	writer := newClient(t, c, kgo.Dialer(door.dial), kgo.TransactionalID("t"), kgo.TransactionTimeout(patience))
	member := billing(t, c, "member", kgo.Dialer(door.dial))
	beginWith(t, writer, "a")
	equal(t, "read before", poll(t, member, 2), []string{"seeded", "a"})
	c.Close()

	c = door.open(t, append(options, broker.Topic("fresh"))...)
	mustProduce(t, writer, "b")
	equal(t, "committing", writer.EndTransaction(limited(t), kgo.TryCommit), nil)
	equal(t, "read after", poll(t, member, 1), []string{"b"})
	commitPolled(t, member)
	c.Run(t.Context(), "expect topic fresh partitions=1\nexpect audit skipped=0 lost=0 hanging-transactions=0")
	equal(t, "the topic", c.CommittedValues("orders", 0), []string{"seeded", "a", "b"})
	member.Close()

	c.Reset()
	c.Close()
	equal(t, "after a reset", door.open(t, options...).CommittedValues("orders", 0), []string{"seeded"})
}

func TestAFolderKeepsItsPortsAndAuthorityAndNoHalfOfAStartUp(t *testing.T) {
	dir := broker.DataDir(t.TempDir())
	_, err := broker.New(dir, broker.Init("topic half\nseed missing value=a"))
	wantError(t, err, "missing")
	c := broker.Start(t, dir, broker.TLS(), broker.Brokers(1), broker.Init("topic half\nseed half value=a"))
	before, trust := c.Addrs(), c.TLSConfig()
	c.Close()
	moved := false // another program may take a port meanwhile
	c = broker.Start(t, dir, broker.TLS(), broker.Logf(func(format string, args ...any) {
		moved = moved || strings.Contains(fmt.Sprintf(format, args...), "takes another port")
	}))
	if equal(t, "the topic", c.CommittedValues("half", 0), []string{"a"}); !slices.Equal(before, c.Addrs()) && !moved {
		t.Errorf("the addresses were %v, and are %v", before, c.Addrs())
	}
	equal(t, "a client that trusts the first cluster", ping(t, c, kgo.DialTLSConfig(trust)), nil)
}

func TestWhatIsAcknowledgedIsInTheFolderAlready(t *testing.T) {
	dir := t.TempDir()
	c := broker.Start(t, broker.DataDir(dir), broker.ManualClock(), broker.Topic("orders"))
	wantStored := func(check string) {
		t.Helper()
		crashed := t.TempDir()
		content, err := os.ReadFile(filepath.Join(dir, "ksim.data"))
		equal(t, "copying", errors.Join(err, os.WriteFile(filepath.Join(crashed, "ksim.data"), content, 0o600)), nil)
		broker.Start(t, broker.DataDir(crashed), broker.ManualClock()).Run(t.Context(), check)
	}
	mustProduce(t, newClient(t, c, withAcks(kgo.LeaderAck())...), "a")
	wantStored("expect partition orders/0 values=a")

	member := billing(t, c, "member")
	poll(t, member, 1)
	commitPolled(t, member)
	wantStored("expect offset billing orders/0 committed=1")

	writer := newClient(t, c, kgo.TransactionalID("t"))
	beginWith(t, writer, "b")
	equal(t, "committing", writer.EndTransaction(limited(t), kgo.TryCommit), nil)
	wantStored("settle\nconsume orders isolation=read_committed name=reader\nexpect rows reader values=a,b")
}

func TestNeitherARefusedStartNorASnapshotChangesAFolder(t *testing.T) {
	dir, brief := broker.DataDir(t.TempDir()), broker.Set("log.retention.ms=1")
	broker.Start(t, dir, broker.Topic("orders"), broker.Init("seed orders value=a")).Close()
	_, err := broker.New(dir, brief, broker.Topic("other", "replicas=1,9"))
	wantError(t, err, "no broker 9")
	c := broker.Start(t, dir, broker.ManualClock(), broker.From(prepared(t, "", brief)))
	c.Run(t.Context(), "advance 1h\nexpect partition orders/0 values=a")
}
