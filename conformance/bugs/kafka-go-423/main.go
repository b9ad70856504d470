// This program writes three batches, has the topic compacted, and reads it with a limit that is
// smaller than one batch. It prints KEY@OFFSET for each record, and "stuck" if it gives up.
//
// Arguments: the control endpoint's URL, then the brokers.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
)

// patience is how many fetches may bring no record. Each is answered at once, with a batch.
const patience = 100

func main() {
	control, brokers := os.Args[1], os.Args[2:]
	for _, keys := range []string{"a b c", "c", "z"} {
		write(brokers, strings.Fields(keys))
	}
	response, err := http.Post(control+"/steps", "text/plain", strings.NewReader("compact orders"))
	if err != nil {
		log.Fatal(err)
	}
	_ = response.Body.Close()
	if response.StatusCode != http.StatusOK {
		log.Fatalf("compact: %s", response.Status)
	}
	read(brokers)
}

func write(brokers, keys []string) {
	writer := &kafka.Writer{Addr: kafka.TCP(brokers...), Topic: "orders", RequiredAcks: kafka.RequireAll,
		BatchSize: len(keys)}
	defer writer.Close()
	var messages []kafka.Message
	for _, key := range keys {
		messages = append(messages, kafka.Message{Key: []byte(key), Value: make([]byte, 1000)})
	}
	if err := writer.WriteMessages(context.Background(), messages...); err != nil {
		log.Fatal(err)
	}
}

func read(brokers []string) {
	reader := kafka.NewReader(kafka.ReaderConfig{Brokers: brokers, Topic: "orders", MinBytes: 1, MaxBytes: 100})
	for fetches := int64(0); fetches < patience; fetches += reader.Stats().Fetches {
		ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
		message, err := reader.ReadMessage(ctx)
		cancel()
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			continue
		case err != nil:
			log.Fatal(err)
		}
		fmt.Printf("%s@%d\n", message.Key, message.Offset)
		if string(message.Key) == "z" {
			return
		}
	}
	fmt.Println("stuck")
}
