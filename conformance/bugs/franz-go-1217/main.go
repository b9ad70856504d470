// This program cancels a record whose write timed out, then sends another. It prints VALUE@OFFSET
// for each record that was acknowledged.
//
// Arguments: the control endpoint's URL, then the brokers.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// cancelOnAnswer is a hook that calls the function put in it when the next produce request is answered.
// That is before the client handles the answer; any later, it would notice only at its next retry.
type cancelOnAnswer chan func()

func (pending cancelOnAnswer) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	const produceKey = 0
	if key == produceKey && err == nil && len(pending) > 0 {
		(<-pending)()
	}
}

func main() {
	control, brokers := os.Args[1], os.Args[2:]
	onAnswer := make(cancelOnAnswer, 1)
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.DefaultProduceTopic("orders"),
		kgo.ProduceRequestTimeout(time.Second), kgo.WithHooks(onAnswer))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	<-send(context.Background(), client, "first")

	step(control, "stall 2 3")
	ctx, cancel := context.WithCancel(context.Background())
	onAnswer <- cancel
	a := send(ctx, client, "A")
	<-ctx.Done() // the answer is REQUEST_TIMED_OUT, with A in the leader's log
	select {
	case <-a:
	case <-time.After(3 * time.Second):
	}

	step(control, "heal")
	<-send(context.Background(), client, "B")
	<-a
}

// send returns a channel that closes when the record has its result.
func send(ctx context.Context, client *kgo.Client, value string) <-chan struct{} {
	done := make(chan struct{})
	client.Produce(ctx, kgo.StringRecord(value), func(r *kgo.Record, err error) {
		if err == nil {
			fmt.Printf("%s@%d\n", value, r.Offset)
		} else {
			log.Printf("%s failed: %v", value, err)
		}
		close(done)
	})
	return done
}

func step(control, line string) {
	response, err := http.Post(control+"/steps", "text/plain", strings.NewReader(line))
	if err != nil {
		log.Fatal(err)
	}
	_ = response.Body.Close()
	if response.StatusCode != http.StatusOK {
		log.Fatalf("%s: %s", line, response.Status)
	}
}
