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
