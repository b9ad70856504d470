// Serve runs the billing service as a process, in the style that its argument names.
package main

import (
	"context"
	"log"
	"os"
	"strings"

	"github.com/ksim/ksim/internal/service/testdata/billing"
)

func main() {
	addrs := strings.Split(os.Getenv("KAFKA_BOOTSTRAP_SERVERS"), ",")
	log.Fatal(billing.Style(os.Args[1]).Run(context.Background(), addrs, ""))
}
