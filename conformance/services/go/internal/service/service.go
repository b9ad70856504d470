//go:build clients

// Package service is the start-up that the Go services share.
package service

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

// Config is all that a service knows of its surroundings.
type Config struct {
	Brokers  []string
	Instance string
	Dir      string
	Mistake  string
}

// Order is a record of the topic orders.
type Order struct {
	ID       string   `json:"id"`
	Customer string   `json:"customer"`
	Cents    int      `json:"cents"`
	Status   string   `json:"status"`
	Items    []string `json:"items"`
}

// Main calls run with a context that SIGTERM ends. An error ends the process, for its supervisor to restart.
func Main(run func(context.Context, Config) error, mistakes ...string) {
	mistake := "none"
	flag.Func("mistake", "the mistake to make: none, "+strings.Join(mistakes, ", "), func(name string) error {
		if name != "none" && !slices.Contains(mistakes, name) {
			return fmt.Errorf("not one of %s", strings.Join(mistakes, ", "))
		}
		mistake = name
		return nil
	})
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	err := run(ctx, Config{
		Brokers:  strings.Split(os.Getenv("KAFKA_BOOTSTRAP_SERVERS"), ","),
		Instance: os.Getenv("KSIM_INSTANCE"),
		Dir:      os.Getenv("KSIM_DIR"),
		Mistake:  mistake,
	})
	stop()
	if err != nil {
		log.Fatal(err)
	}
}
