package broker_test

import (
	"testing"

	"github.com/ksim/ksim/broker"
)

func BenchmarkStartAndClose(b *testing.B) {
	run := func(name string, options ...broker.Option) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				c, err := broker.New(append(options, broker.Topic("orders"))...)
				if err != nil {
					b.Fatal(err)
				}
				c.Close()
			}
		})
	}
	run("memory", broker.InMemory())
	run("tcp")
}
