//go:build unix

package main

import (
	"context"
	"io"
	"net"
	"os"
	"os/signal"
	"path"
	"strings"
	"syscall"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

// shell runs a command line, a script or its input, in Bash's language.
func shell(args []string) error {
	flags := newFlags()
	flags.SetInterspersed(false)
	inline, strict := flags.BoolP("command", "c", false, ""), flags.BoolP("errexit", "e", false, "")
	if err := flags.Parse(args); err != nil {
		return err
	}
	var source io.Reader = os.Stdin
	switch args = flags.Args(); {
	case len(args) == 0:
	case *inline:
		source, args = strings.NewReader(args[0]), args[min(2, len(args)):]
	default:
		script, err := os.Open(args[0])
		if err != nil {
			return err
		}
		defer script.Close()
		source, args = script, args[1:]
	}
	if args = append([]string{"--"}, args...); *strict {
		args = append([]string{"-e"}, args...)
	}
	runner, err := interp.New(interp.StdIO(os.Stdin, os.Stdout, os.Stderr), interp.Params(args...),
		interp.OpenHandler(open))
	if err != nil {
		return err
	}
	program, err := syntax.NewParser().Parse(source, "")
	if err != nil {
		return err
	}
	// The runner passes the end of its context on to what it has started, as SIGINT.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return runner.Run(ctx, program)
}

// open knows Bash's /dev/tcp/HOST/PORT.
func open(ctx context.Context, name string, flag int, mode os.FileMode) (io.ReadWriteCloser, error) {
	address, isSocket := strings.CutPrefix(name, "/dev/tcp/")
	if !isSocket {
		return interp.DefaultOpenHandler()(ctx, name, flag, mode)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(path.Dir(address), path.Base(address)))
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: name, Err: err} // any other error would end the shell
	}
	defer conn.Close()
	return conn.(*net.TCPConn).File()
}
