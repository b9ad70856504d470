// Package orders is the Testcontainers side of docs/migrate.md. It needs a Docker engine, and is in
// testdata so that the module does not depend on Docker's libraries.
package orders

import (
	"testing"

	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/modules/kafka"
)

func TestWithTestcontainers(t *testing.T) {
	c, err := kafka.Run(t.Context(), "confluentinc/confluent-local:7.5.0")
	testcontainers.CleanupContainer(t, c)
	if err != nil {
		t.Fatal(err)
	}
	addrs, err := c.Brokers(t.Context())
	if err != nil {
		t.Fatal(err)
	}

	if len(addrs) != 1 {
		t.Errorf("the brokers are %q", addrs)
	}
}
