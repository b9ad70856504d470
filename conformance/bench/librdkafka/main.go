// Librdkafka runs librdkafka's mock cluster for the benchmark. A line of input starts three brokers
// with the topic that the argument names, and prints their addresses. The next closes them, and so on.
package main

import (
	"bufio"
	"fmt"
	"log"
	"os"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

const brokers = 3

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: librdkafka TOPIC")
	}
	for orders := bufio.NewScanner(os.Stdin); orders.Scan(); {
		cluster, err := kafka.NewMockCluster(brokers)
		if err != nil {
			log.Fatal(err)
		}
		if err := cluster.CreateTopic(os.Args[1], 1, brokers); err != nil {
			log.Fatal(err)
		}
		fmt.Println(cluster.BootstrapServers())
		orders.Scan()
		cluster.Close()
		fmt.Println("closed")
	}
}
