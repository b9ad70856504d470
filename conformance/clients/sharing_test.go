//go:build clients

package clients

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/faults"
)

func TestJavaClientsOutliveAClearAndAReset(t *testing.T) {
	t.Parallel()
	c := broker.Start(t, broker.Topic("orders"))
	survivor := startJVM(t, "Survivor", strings.Join(c.Addrs(), ","))
	ask := func(line, want string) {
		t.Helper()
		if got := survivor.ask(t, line); got != want {
			t.Fatalf("%s: got %q, want %q", line, got, want)
		}
	}
	for round := range 3 {
		a, b := fmt.Sprint("a", round), fmt.Sprint("b", round)
		ask("idempotent "+a, "ok")
		ask("transactional "+b, "ok")
		for _, consumer := range []string{"assigned", "classic", "consumer"} {
			ask(consumer+" "+b, a+" "+b)
		}
		c.AssertClean()
		if round == 1 {
			c.Kill(c.Followers("orders", 0)[0]) // an election would by itself show consumers the reset below
		}
		if round < 2 {
			c.Clear()
		}
	}

	// The new log is longer than the old one, so that no consumer is out of range.
	c.Reset()
	values := strings.Fields("c d e f g h i j k l m n")
	c.Seed("orders", values...)
	ask("assigned n", strings.Join(values, " "))
	for _, member := range []string{"classic", "consumer"} { // its commit fails unless it has joined again by then
		if got := survivor.ask(t, member+" n"); !strings.HasPrefix(got, strings.Join(values, " ")) {
			t.Errorf("%s: got %q", member, got)
		}
	}
	ask("idempotent o", "ok")
	if got := survivor.ask(t, "transactional p"); !strings.Contains(got, "InvalidPidMappingException") {
		t.Errorf("the transactional producer got %q", got)
	}
	for _, count := range c.Requests() {
		if n := count.Errors[faults.CodeNotEnoughReplicas]; n > 0 {
			t.Errorf("%q was told %d times to try again", count.ClientID, n)
		}
	}
}
