//go:build adoption

package manual

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

// shell stands for the terminal of someone who follows one page from top to bottom.
type shell struct {
	t       *testing.T
	runner  *interp.Runner
	printed *os.File
	// ports holds the free port that stands for each of the manual's.
	ports  map[string]string
	server *exec.Cmd
}

func newShell(t *testing.T) *shell {
	t.Helper()
	s, bin := &shell{t: t, ports: freePorts()}, t.TempDir()
	var err error
	if s.printed, err = os.OpenFile(filepath.Join(t.TempDir(), "printed"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644); err != nil {
		t.Fatal(err)
	}
	path := strings.Join([]string{bin, filepath.Dir(ksim), os.Getenv("PATH")}, string(os.PathListSeparator))
	environment := expand.ListEnviron(append(os.Environ(), "PATH="+path, "GOBIN="+bin, "KSIM_CONTROL=")...)
	s.runner, err = interp.New(interp.Dir(t.TempDir()), interp.Env(environment), interp.Params("-o", "pipefail"),
		interp.StdIO(nil, s.printed, s.printed), interp.ExecHandlers(s.keepServing))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(s.endServer(), s.printed.Close()); err != nil {
			t.Error(err)
		}
	})
	return s
}

var (
	manualPort = regexp.MustCompile(`\b(909|919|1909)[1-9]\b`)
	wantedExit = regexp.MustCompile(`^ exit (\d+)`)
)

// taken counts the ports that were handed out. A page holds the lock until it has all of its own, since
// `ksim serve` needs consecutive ones.
var taken struct {
	sync.Mutex
	ports int
}

// freePorts looks below the ports that the system hands out, where runs of neighbours stay free.
func freePorts() map[string]string {
	taken.Lock()
	defer taken.Unlock()
	ports := map[string]string{}
	for _, tens := range []int{9090, 9190, 19090} {
		for next := 1; next <= 9; next++ {
			taken.ports++
			port := strconv.Itoa(20000 + os.Getpid()%8*1000 + taken.ports)
			ports[strconv.Itoa(tens+next)] = port
			if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err != nil || listener.Close() != nil {
				next = 0
			}
		}
	}
	return ports
}

func (s *shell) onFreePorts(text string) string {
	return manualPort.ReplaceAllStringFunc(text, func(port string) string { return s.ports[port] })
}

func (s *shell) save(name, text string) error {
	return os.WriteFile(filepath.Join(s.runner.Dir, name), []byte(s.onFreePorts(text)), 0o644)
}

// output returns what the last block printed, with the manual's ports.
func (s *shell) output() string {
	content, err := os.ReadFile(s.printed.Name())
	if err != nil {
		s.t.Fatal(err)
	}
	var pairs []string
	for shown, free := range s.ports {
		pairs = append(pairs, ":"+free, ":"+shown)
	}
	return strings.NewReplacer(pairs...).Replace(string(content))
}

func parse(text string) (*syntax.File, error) {
	return syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(text), "")
}

func (s *shell) run(text string, inClone bool) error {
	if text = s.onFreePorts(text); inClone {
		text = fmt.Sprintf("cd %q\n%s\ncd %q", root, text, s.runner.Dir)
	}
	file, err := parse(text)
	if err = errors.Join(err, s.printed.Truncate(0)); err != nil {
		return err
	}
	for _, statement := range file.Stmts {
		want := "0"
		for _, comment := range statement.Comments {
			if match := wantedExit.FindStringSubmatch(comment.Text); match != nil {
				want = match[1]
			}
		}
		err := s.runner.Run(s.t.Context(), statement)
		status, exited := errors.AsType[interp.ExitStatus](err)
		if err != nil && !exited {
			return fmt.Errorf("%w\n%s", err, s.output())
		}
		if strconv.Itoa(int(status)) != want {
			return fmt.Errorf("%s ends with status %d, not %s:\n%s", text[statement.Pos().Offset():statement.End().Offset()], int(status), want, s.output())
		}
	}
	return nil
}

// keepServing gives `ksim serve` a terminal of its own, and goes on once it is ready.
func (s *shell) keepServing(next interp.ExecHandlerFunc) interp.ExecHandlerFunc {
	return func(ctx context.Context, args []string) error {
		if len(args) < 2 || args[0] != "ksim" || args[1] != "serve" {
			return next(ctx, args)
		}
		if err := s.endServer(); err != nil {
			return err
		}
		server := exec.Command(ksim, append([]string{"serve", "--exit-with-parent", "--port", s.ports["9092"]}, args[2:]...)...)
		server.Dir, server.Stderr = interp.HandlerCtx(ctx).Dir, s.printed
		stdout, err := server.StdoutPipe()
		if err = errors.Join(err, server.Start()); err != nil {
			return err
		}
		for printed := bufio.NewScanner(io.TeeReader(stdout, s.printed)); printed.Scan(); {
			if strings.HasPrefix(printed.Text(), "KSIM_CONTROL=") {
				s.server = server
				return nil
			}
		}
		return errors.Join(errors.New("ksim serve ended before it was ready"), server.Wait())
	}
}

func (s *shell) endServer() error {
	server := s.server
	if s.server = nil; server == nil {
		return nil
	}
	return errors.Join(server.Process.Signal(syscall.SIGTERM), server.Wait())
}
