//go:build clients

package clients

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
)

// program is a client that install.sh has prepared. One process of it does every job, each on a connection
// of its own. conformance/README.md has the protocol.
type program struct {
	line []string

	once    sync.Once
	address string
	log     string // the file of its standard error
	stop    func() error
	err     error
}

var (
	javaClient = &program{line: java("Client")}
	librdkafka = &program{line: []string{"librdkafka/librdkafka"}}
	kafkajs    = &program{line: []string{"node", "node/client.js"}}
	aiokafka   = &program{line: []string{"python/.venv/bin/python", "python/client.py"}}
)

func stopPrograms() (err error) {
	for _, p := range []*program{javaClient, librdkafka, kafkajs, aiokafka} {
		if p.stop != nil {
			err = errors.Join(err, p.stop())
		}
	}
	return err
}

func (p *program) client(name string, codecs []string) client {
	return client{name, codecs, allMechanisms, p.role("produce"), p.role("consume"), p.role("transact")}
}

func (p *program) start() error {
	log, err := os.CreateTemp("", "ksim-client")
	if err != nil {
		return err
	}
	process := exec.Command(p.line[0], p.line[1:]...)
	process.Stderr, p.log = log, log.Name()
	stdin, inErr := process.StdinPipe()
	stdout, outErr := process.StdoutPipe()
	p.stop = func() error { return errors.Join(log.Close(), os.Remove(p.log)) }
	if err := errors.Join(inErr, outErr, process.Start()); err != nil {
		return err
	}
	dropLog := p.stop
	p.stop = func() error { return errors.Join(stdin.Close(), process.Wait(), dropLog()) }
	var port string
	_, err = fmt.Fscanln(stdout, &port)
	p.address = "127.0.0.1:" + port
	return err
}

func (p *program) role(name string) role {
	return func(ctx context.Context, j job) error {
		if p.once.Do(func() { p.err = p.start() }); p.err != nil {
			return fmt.Errorf("has install.sh run? %w\n%s", p.err, p.logTail())
		}
		err := p.do(ctx, name, j)
		if errors.Is(err, net.ErrClosed) || errors.Is(err, io.ErrUnexpectedEOF) {
			fmt.Fprintf(j.log, "the end of the log of all this client's jobs:\n%s", p.logTail())
		}
		return err
	}
}

func (p *program) logTail() []byte {
	log, _ := os.ReadFile(p.log) // it only adds to another error
	return log[max(0, len(log)-4000):]
}

func (p *program) do(ctx context.Context, role string, j job) error {
	connection, err := net.Dial("tcp", p.address)
	if err != nil {
		return err
	}
	defer connection.Close()
	defer context.AfterFunc(ctx, func() { connection.Close() })()
	go feed(connection.(*net.TCPConn), role, j)
	lines := bufio.NewScanner(connection)
	for lines.Scan() {
		if lines.Text() == "done" {
			return nil
		}
		var r record
		if _, err := fmt.Sscan(lines.Text(), &r.Partition, &r.Offset, &r.Value); err != nil {
			return errors.New(lines.Text())
		}
		j.report(r)
	}
	return errors.Join(io.ErrUnexpectedEOF, lines.Err())
}

// feed ignores errors: they mean that the job has ended, and its last line says more.
func feed(connection *net.TCPConn, role string, j job) {
	fmt.Fprintf(connection, "role=%s\tbootstrap=%s\ttopic=%s\tgroup=%s\tprotocol=%s\tisolation=%s\tcodec=%s\tacks=%d\tmechanism=%s\tsecret=%s\tca=%s\n",
		role, strings.Join(j.brokers, ","), j.topic, j.group, j.protocol, j.isolation, j.codec, j.acks, j.mechanism, j.secret, j.ca)
	for c := range j.commands {
		switch c.verb {
		case "send":
			fmt.Fprintln(connection, c.partition, strings.Join(c.values, " "))
		case "copy":
			fmt.Fprintln(connection, c.verb, perCopy)
		default:
			fmt.Fprintln(connection, c.verb)
		}
	}
	connection.CloseWrite()
}
