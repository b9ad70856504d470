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

	"github.com/google/go-containerregistry/pkg/name"
)

// options are the command's flags.
type options struct {
	out, arch, tag string
	ksim           string // a prebuilt binary, or "" to compile one
	trimpath       bool
}

func main() {
	var o options
	flag.StringVar(&o.out, "o", "../ksim-image.tar", "the `FILE` to write")
	flag.StringVar(&o.arch, "arch", runtime.GOARCH, "the processor: amd64 or arm64")
	flag.StringVar(&o.tag, "tag", "ksim:latest", "the image's `NAME`")
	flag.StringVar(&o.ksim, "ksim", "", "take ksim from `FILE`, built without cgo for Linux on that processor")
	flag.BoolVar(&o.trimpath, "trimpath", true, "leave this machine's paths out of what is compiled")
	flag.Parse()
	if err := build(o); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func build(o options) error {
	tag, err := name.NewTag(o.tag)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "ksim-image")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if o.ksim == "" {
		o.ksim = filepath.Join(scratch, "ksim")
		if err := o.compile("../cmd/ksim", o.ksim); err != nil {
			return err
		}
	}
	tools := filepath.Join(scratch, "tools")
	if err := o.compile("tools", tools); err != nil {
		return err
	}
	files, err := contents(o.ksim, tools)
	if err != nil {
		return err
	}
	image, err := assemble(files, o.arch)
	if err != nil {
		return err
	}
	return writeArchive(o.out, filepath.Join(scratch, "layout"), tag, image)
}

func (o options) compile(folder, binary string) error {
	command := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary)
	if o.trimpath {
		command.Args = append(command.Args, "-trimpath")
	}
	command.Dir, command.Stderr = folder, os.Stderr
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+o.arch)
	if err := command.Run(); err != nil {
		return fmt.Errorf("building %s: %w", folder, err)
	}
	return nil
}
