//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"mvdan.cc/sh/v3/interp"
)

// netcat only tries a port.
func netcat(args []string) error {
	flags := newFlags()
	scan, seconds := flags.BoolP("zero", "z", false, ""), flags.IntP("wait", "w", 0, "")
	flags.BoolP("verbose", "v", false, "")
	if err := flags.Parse(args); err != nil || !*scan || flags.NArg() != 2 {
		return errors.New("it takes only -z [-v] [-w SECONDS] HOST PORT")
	}
	conn, err := net.DialTimeout("tcp", net.JoinHostPort(flags.Arg(0), flags.Arg(1)), time.Duration(*seconds)*time.Second)
	if err != nil {
		return err
	}
	return conn.Close()
}

func grep(args []string) error {
	flags := newFlags()
	quiet, anyCase := flags.BoolP("quiet", "q", false, ""), flags.BoolP("ignore-case", "i", false, "")
	extended, whole := flags.BoolP("extended-regexp", "E", false, ""), flags.BoolP("line-regexp", "x", false, "")
	if err := flags.Parse(args); err != nil || flags.NArg() != 1 {
		return errors.New("it takes only [-qiEx] PATTERN, and reads its input")
	}
	pattern := flags.Arg(0)
	if !*extended { // there, a backslash gives these their meaning
		pattern = regexp.MustCompile(`\\?[|(){}+?]`).ReplaceAllStringFunc(pattern, func(mark string) string {
			return strings.TrimPrefix(`\`+mark, `\\`)
		})
	}
	if *whole {
		pattern = "^(?:" + pattern + ")$"
	}
	if *anyCase {
		pattern = "(?i)" + pattern
	}
	matcher, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	input, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	err = interp.ExitStatus(1)
	for line := range strings.Lines(string(input)) {
		if matcher.MatchString(strings.TrimSuffix(line, "\n")) {
			if err = nil; !*quiet {
				fmt.Print(line)
			}
		}
	}
	return err
}

func cat(args []string) error {
	if len(args) == 0 {
		_, err := io.Copy(os.Stdout, os.Stdin)
		return err
	}
	for _, name := range args {
		content, err := os.ReadFile(name)
		if err == nil {
			_, err = os.Stdout.Write(content)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// firstSeconds reads the first argument, which is a number of seconds unless it has a unit.
func firstSeconds(args []string) (time.Duration, error) {
	if len(args) == 0 {
		return 0, errors.New("no time is given")
	}
	if strings.TrimRight(args[0], "smh") == args[0] {
		return time.ParseDuration(args[0] + "s")
	}
	return time.ParseDuration(args[0])
}

func sleep(args []string) error {
	pause, err := firstSeconds(args)
	time.Sleep(pause)
	return err
}

func timeout(args []string) error {
	limit, err := firstSeconds(args)
	if err != nil || len(args) < 2 {
		return errors.New("it takes only a time and a command")
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	command := exec.CommandContext(ctx, args[1], args[2:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	err = command.Run()
	if exit, ended := errors.AsType[*exec.ExitError](err); ended && ctx.Err() == nil {
		return interp.ExitStatus(exit.ExitCode())
	} else if ended {
		return interp.ExitStatus(124)
	}
	return err
}
