// Command librdkafka is confluent-kafka-go in the client matrix. conformance/README.md has the protocol.
// It is a module of its own because it needs cgo.
package main

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"slices"
	"strings"
)

type job struct {
	settings map[string]string
	lines    *bufio.Scanner
	output   io.Writer
}

func main() {
	if slices.Contains(os.Args, "serializers") {
		if err := serveSerializers(); err != nil {
			log.Fatal(err)
		}
		return
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // an error ends the input too
		os.Exit(0)
	}()
	for {
		connection, err := listener.Accept()
		if err != nil {
			log.Fatal(err)
		}
		go run(connection)
	}
}

func run(connection net.Conn) {
	defer connection.Close()
	j := job{map[string]string{}, bufio.NewScanner(connection), connection}
	j.lines.Scan()
	for setting := range strings.SplitSeq(j.lines.Text(), "\t") {
		name, value, _ := strings.Cut(setting, "=")
		j.settings[name] = value
	}
	roles := map[string]func() error{"produce": j.produce, "stream": j.stream, "consume": j.consume,
		"transact": j.transact}
	if err := roles[j.settings["role"]](); err != nil {
		fmt.Fprintln(connection, "failed:", err)
	} else {
		fmt.Fprintln(connection, "done")
	}
}
