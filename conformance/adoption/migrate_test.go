//go:build adoption

package adoption

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/faults"
)

// These are the two sides of docs/migrate.md.

func TestWithKfake(t *testing.T) {
	c, err := kfake.NewCluster(kfake.SeedTopics(3, "orders"))
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	addrs := c.ListenAddrs()

	c.ControlKey(int16(kmsg.Produce), func(r kmsg.Request) (kmsg.Response, error, bool) {
		request := r.(*kmsg.ProduceRequest)
		partition := kmsg.NewProduceResponseTopicPartition()
		partition.Partition = request.Topics[0].Partitions[0].Partition
		partition.ErrorCode = kerr.InvalidRecord.Code
		response := request.ResponseKind().(*kmsg.ProduceResponse)
		response.Topics = []kmsg.ProduceResponseTopic{{
			Topic: "orders", TopicID: request.Topics[0].TopicID,
			Partitions: []kmsg.ProduceResponseTopicPartition{partition},
		}}
		return response, nil, true
	})

	wantOneRefusal(t, addrs)
}

func TestWithKsim(t *testing.T) {
	c := broker.Start(t, broker.Topic("orders", broker.Partitions(3)))
	addrs := c.Addrs()

	c.Inject(faults.Inject{API: faults.APIProduce, Error: faults.CodeInvalidRecord, Count: 1})

	wantOneRefusal(t, addrs)
}

func wantOneRefusal(t *testing.T, addrs []string) {
	t.Helper()
	for _, want := range []error{kerr.InvalidRecord, nil} {
		if err := write(t, kgo.SeedBrokers(addrs...)); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func write(t *testing.T, options ...kgo.Opt) error {
	client, err := kgo.NewClient(options...)
	if err != nil {
		return err
	}
	defer client.Close()
	return client.ProduceSync(t.Context(), &kgo.Record{Topic: "orders", Value: []byte("tea")}).FirstErr()
}
