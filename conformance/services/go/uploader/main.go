//go:build clients

// Uploader sends the lines of a file to a topic with franz-go, and exits. It notes each line that is sent in sent.log,
// and leaves those out when it runs again.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/conformance/services/go/internal/service"
)

var file = flag.String("file", "", "the readings to send, one on each line")

func main() {
	service.Main(run, "report-first", "acks-1")
}

func run(ctx context.Context, config service.Config) error {
	readings, err := os.ReadFile(*file)
	if err != nil {
		return err
	}
	journal, err := os.OpenFile(filepath.Join(config.Dir, "sent.log"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer journal.Close()
	noted, err := io.ReadAll(journal)
	if err != nil {
		return err
	}
	sent := strings.Fields(string(noted))

	opts := []kgo.Opt{kgo.SeedBrokers(config.Brokers...), kgo.DefaultProduceTopic("readings")}
	if config.Mistake == "acks-1" {
		opts = append(opts, kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite())
	}
	client, err := kgo.NewClient(opts...)
	if err != nil {
		return err
	}
	defer client.Close()
	for reading := range strings.FieldsSeq(string(readings)) {
		if slices.Contains(sent, reading) {
			continue
		}
		meter, _, _ := strings.Cut(reading, ",")
		record := kgo.KeyStringRecord(meter, reading)
		if config.Mistake == "report-first" {
			client.Produce(ctx, record, nil)
		} else if err := client.ProduceSync(ctx, record).FirstErr(); err != nil {
			return fmt.Errorf("sending %s: %w", reading, err)
		}
		if _, err := fmt.Fprintln(journal, reading); err != nil {
			return err
		}
	}
	return client.Flush(ctx)
}
