// Package billing is the service that the tests of `ksim check` check. For each record in the topic orders
// it writes one to invoices, and a line to a ledger if it has a folder.
package billing

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Style is how it does its work.
type Style string

// These lose nothing.
const (
	AtLeastOnce Style = "at-least-once"
	// DeadLetters writes an order whose invoice is refused to the topic dead.
	DeadLetters Style = "dead-letters"
	// RetriesLast tries a refused invoice again after the others that it has polled.
	RetriesLast Style = "retries-last"
	// CommitsLate commits what it had polled before a rebalance.
	CommitsLate Style = "commits-late"
)

// These are mistakes.
const (
	CommitsFirst    Style = "commits-first"
	DropsErrors     Style = "drops-errors"
	AcksOne         Style = "acks-one"
	StartsAtTheEnd  Style = "starts-at-the-end"
	HangsOnError    Style = "hangs-on-error"
	CommitsOneShort Style = "commits-one-short"
	// InsistsOnCommit repeats a refused commit until it is accepted, also after a rebalance.
	InsistsOnCommit Style = "insists-on-commit"
)

// Run works until its context ends or something fails.
func (s Style) Run(ctx context.Context, addrs []string, dir string) error {
	client, err := kgo.NewClient(s.options(addrs)...)
	if err != nil {
		return err
	}
	closeClient := sync.OnceFunc(client.CloseAllowingRebalance)
	defer closeClient()
	context.AfterFunc(ctx, closeClient) // nothing else ends the retries of an idempotent write
	for ctx.Err() == nil {
		if orders := client.PollFetches(ctx).Records(); len(orders) > 0 {
			if err := s.handle(ctx, client, orders, dir); err != nil {
				return err
			}
		}
		client.AllowRebalance()
	}
	return nil
}

// options keep the client's own waits short.
func (s Style) options(addrs []string) []kgo.Opt {
	options := []kgo.Opt{
		kgo.SeedBrokers(addrs...),
		kgo.ConsumerGroup("billing"),
		kgo.ConsumeTopics("orders"),
		kgo.DisableAutoCommit(),
		kgo.DisableFetchSessions(),
		kgo.AllowAutoTopicCreation(),
		kgo.HeartbeatInterval(100 * time.Millisecond),
		kgo.MetadataMinAge(10 * time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 5 * time.Millisecond }),
	}
	if s != CommitsLate && s != InsistsOnCommit {
		options = append(options, kgo.BlockRebalanceOnPoll())
	}
	switch s {
	case AcksOne:
		options = append(options, kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite())
	case StartsAtTheEnd:
		options = append(options, kgo.ConsumeResetOffset(kgo.NewOffset().AtEnd()))
	}
	return options
}

func (s Style) handle(ctx context.Context, client *kgo.Client, orders []*kgo.Record, dir string) error {
	if s == CommitsFirst {
		if err := client.CommitRecords(ctx, orders...); err != nil {
			return err
		}
	}
	for queue := orders; len(queue) > 0; queue = queue[1:] {
		order := queue[0]
		invoice := &kgo.Record{Topic: "invoices", Key: order.Key, Value: append([]byte("invoice for "), order.Value...)}
		err := client.ProduceSync(ctx, invoice).FirstErr()
		switch {
		case err == nil || ctx.Err() != nil:
		case s == DropsErrors:
			err = nil
		case s == DeadLetters:
			err = client.ProduceSync(ctx, &kgo.Record{Topic: "dead", Value: order.Value}).FirstErr()
		case s == RetriesLast:
			queue, err = append(queue, order), nil
		case s == HangsOnError:
			<-ctx.Done()
		}
		if err != nil {
			return err
		}
		if err := book(dir, order); err != nil {
			return err
		}
	}
	if s == CommitsOneShort {
		orders[len(orders)-1].Offset--
		orders = orders[len(orders)-1:]
	}
	err := client.CommitRecords(ctx, orders...)
	for s == InsistsOnCommit && err != nil && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
		err = client.CommitRecords(ctx, orders...)
	}
	return err
}

func book(dir string, order *kgo.Record) error {
	if dir == "" {
		return nil
	}
	ledger, err := os.OpenFile(filepath.Join(dir, "ledger"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
	if err != nil {
		return err
	}
	_, err = ledger.WriteString("booked " + string(order.Value) + "\n")
	return errors.Join(err, ledger.Close())
}

// Ledger returns the lines that the service has written in a folder.
func Ledger(dir string) ([]string, error) {
	content, err := os.ReadFile(filepath.Join(dir, "ledger"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return strings.Split(string(content), "\n"), err
}
