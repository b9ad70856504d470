//go:build clients

// Command soak runs real clients against a cluster that fails all the time. It exits with status 1 unless the
// cluster's memory stays flat, and the audit agrees with what the clients themselves wrote down.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/ksim/ksim/broker"
)

type options struct {
	// The faults go on for warmUp, and then for duration while memory is sampled.
	warmUp, duration time.Duration
	rate             int
	seed             uint64
	// role is what the cluster's process finds in roleVariable.
	role    string
	profile string
	// librdkafka is the path of that client's program.
	librdkafka string
	log        io.Writer
}

func main() {
	log.SetFlags(0)
	if os.Getenv(roleVariable) != "" {
		serveCluster(func(*broker.Cluster) {})
		return
	}
	o := options{role: "cluster", librdkafka: "clients/librdkafka/librdkafka", log: os.Stdout}
	flag.DurationVar(&o.duration, "duration", 30*time.Minute, "how long memory is watched under faults")
	flag.DurationVar(&o.warmUp, "warm-up", 7*time.Minute,
		"how long the faults go on before that, for the trace and the audit to reach their bounds")
	flag.IntVar(&o.rate, "rate", 600, "records of 1 KB a second, from all producers together")
	flag.Uint64Var(&o.seed, "seed", 1, "seed of the order, targets and lengths of the faults")
	flag.StringVar(&o.profile, "heap-profile", "", "write the cluster's heap profiles to `PREFIX`.first and PREFIX.last")
	flag.Parse()
	if o.duration < time.Second || o.warmUp < 0 || o.rate < 1 || flag.NArg() > 0 {
		log.Fatal("soak takes a -duration of at least 1s, a -warm-up that is not negative, a -rate of at least 1, and no arguments")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	checks, err := soak(ctx, o)
	stop()
	for _, c := range checks {
		fmt.Println(c)
		if !c.ok {
			err = errors.New("the soak failed")
		}
	}
	if err != nil {
		log.Fatal(err)
	}
}
