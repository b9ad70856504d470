package app

import (
	"slices"
	"testing"

	"github.com/ksim/ksim/broker"
)

func TestOrder(t *testing.T) {
	c := broker.Start(t, broker.Topic("orders"))
	if err := Order(t.Context(), c.Addrs(), "tea"); err != nil {
		t.Fatal(err)
	}
	if got := c.Values("orders", 0, c.Leader("orders", 0)); !slices.Equal(got, []string{"tea"}) {
		t.Errorf("the topic has %q", got)
	}
}
