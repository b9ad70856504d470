package check

import (
	"context"
	"net"
	"testing"
	"time"
)

func TestAFunctionThatOutlivesItsTrialKeepsItsPorts(t *testing.T) {
	broker, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	addr := broker.Addr().String()
	waitUntilTaken := func(want bool) {
		for began := time.Now(); time.Since(began) < time.Minute; time.Sleep(time.Millisecond) {
			connection, err := net.Dial("tcp", addr)
			if err == nil {
				connection.Close()
			}
			if want == (err == nil) {
				return
			}
		}
		t.Fatalf("the port is taken: %t", !want)
	}
	trial, end := context.WithCancel(t.Context())
	reserving(trial, []string{addr}, func(context.Context, []string) error {
		end()
		broker.Close()
		waitUntilTaken(true)
		return nil
	})
	waitUntilTaken(false)
}
