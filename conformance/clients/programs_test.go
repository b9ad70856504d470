//go:build clients

package clients

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// program is the command line of a client that install.sh has prepared.
type program []string

// java's first two flags shorten its start.
var java = program{
	"java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
	"-cp", "java/target/classes:java/target/lib/*",
}

func init() {
	matrix = append(matrix,
		java.with("Client").client("java", allCodecs),
		program{"librdkafka/librdkafka"}.client("librdkafka", allCodecs),
		program{"node", "node/client.js"}.client("kafkajs", []string{"none", "gzip"}),
		program{"python/.venv/bin/python", "python/client.py"}.client("aiokafka", allCodecs),
	)
}

func (p program) with(arguments ...string) program { return slices.Concat(p, arguments) }

func (p program) command(ctx context.Context) *exec.Cmd {
	return exec.CommandContext(ctx, p[0], p[1:]...)
}

func (p program) client(name string, codecs []string) client {
	return client{name, codecs, p.with("produce").do, p.with("consume").do}
}

// do is a role. The job's settings go in the environment, its writes to standard input, and its
// reports come from standard output.
func (p program) do(ctx context.Context, j job) error {
	command := p.command(ctx)
	command.Env = append(os.Environ(),
		"CLIENT_BOOTSTRAP="+strings.Join(j.brokers, ","),
		"CLIENT_TOPIC="+j.topic,
		"CLIENT_GROUP="+j.group,
		"CLIENT_PROTOCOL="+j.protocol,
		"CLIENT_CODEC="+j.codec,
		fmt.Sprint("CLIENT_ACKS=", j.acks),
	)
	command.Stderr = j.log
	stdin, inErr := command.StdinPipe()
	stdout, outErr := command.StdoutPipe()
	if err := errors.Join(inErr, outErr, command.Start()); err != nil {
		return fmt.Errorf("%w (has install.sh run?)", err)
	}
	go feed(stdin, j.writes)
	var garbled error
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		var r record
		if _, err := fmt.Sscan(lines.Text(), &r.Partition, &r.Offset, &r.Value); err != nil {
			garbled = fmt.Errorf("not a record: %q", lines.Text())
			continue
		}
		j.report(r)
	}
	return errors.Join(command.Wait(), garbled)
}

// feed ignores errors: they mean that the program has ended, and its exit status says more.
func feed(stdin io.WriteCloser, writes <-chan write) {
	for w := range writes {
		_, _ = fmt.Fprintln(stdin, w.partition, strings.Join(w.values, " "))
	}
	_ = stdin.Close()
}
