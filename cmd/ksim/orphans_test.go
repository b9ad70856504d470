//go:build unix

package main

import (
	"bufio"
	"io"
	"os"
	"syscall"
	"testing"
	"time"
)

func TestACommandThatKillsKsimInItsFirstInstantEndsToo(t *testing.T) {
	command := ksimCommand(t, inShell(t, `kill -9 $PPID; sleep 300`)...)
	command.Stdout, command.WaitDelay = io.Discard, time.Minute // which makes a pipe that the command holds open
	began := time.Now()
	if command.Run(); time.Since(began) >= command.WaitDelay {
		t.Error("the command still holds the output open")
	}
}

func TestNoGrandchildOutlivesExec(t *testing.T) {
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGKILL} {
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		command := ksimCommand(t, inShell(t, `sleep 300 & "$0" ctl heal; echo; wait`)...)
		command.Stdout = writer
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		writer.Close()
		reader.SetReadDeadline(time.Now().Add(time.Minute))
		bufio.NewReader(reader).ReadString('\n')
		command.Process.Signal(signal)
		if _, err := io.ReadAll(reader); err != nil {
			t.Errorf("after %v, a process still holds the output open: %v", signal, err)
		}
		command.Wait()
		reader.Close()
	}
}
