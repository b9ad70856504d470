package broker_test

import (
	"testing"

	"github.com/ksim/ksim/broker"
)

func BenchmarkStartAndClose(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		c, err := broker.New(broker.InMemory(), broker.Topic("orders"))
		if err != nil {
			b.Fatal(err)
		}
		c.Close()
	}
}
