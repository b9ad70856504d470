// Package app stands for a user's code from before ksim.
package app

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Order writes one record.
func Order(ctx context.Context, brokers []string, item string) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...))
	if err != nil {
		return err
	}
	defer client.Close()
	return client.ProduceSync(ctx, &kgo.Record{Topic: "orders", Value: []byte(item)}).FirstErr()
}
