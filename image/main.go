// Command image builds ksim's container image, with nothing but Go. Run it in its own folder:
//
//	go -C image run .
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
)

func main() {
	out := flag.String("o", "../ksim-image.tar", "the `FILE` to write")
	arch := flag.String("arch", runtime.GOARCH, "the processor: amd64 or arm64")
	tag := flag.String("tag", "ksim:latest", "the image's `NAME`")
	flag.Parse()
	if err := build(*out, *arch, *tag, "-trimpath"); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func build(out, arch, tagText string, goFlags ...string) error {
	tag, err := name.NewTag(tagText)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "ksim-image")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	var programs [2][]byte
	for i, folder := range []string{"../cmd/ksim", "tools"} {
		if programs[i], err = compile(folder, filepath.Join(scratch, filepath.Base(folder)), arch, goFlags); err != nil {
			return fmt.Errorf("building %s: %w", folder, err)
		}
	}
	image, err := assemble(contents(programs[0], programs[1]), arch)
	if err != nil {
		return err
	}
	return writeArchive(out, filepath.Join(scratch, "layout"), tag, image)
}

func compile(folder, binary, arch string, goFlags []string) ([]byte, error) {
	command := exec.Command("go", slices.Concat([]string{"build", "-ldflags=-s -w", "-o", binary}, goFlags)...)
	command.Dir, command.Stderr = folder, os.Stderr
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch)
	if err := command.Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(binary)
}
