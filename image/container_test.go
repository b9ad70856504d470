//go:build linux

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

// This file does what an engine does with an image and a Compose file, in namespaces of its own.

const containerIP = "192.0.2.2"

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// A machine must not get the main thread, whose namespaces count as those of the process.
func init() { runtime.LockOSThread() }

// service is one of a Compose file.
type service struct {
	Command     []string
	Environment map[string]string
	Healthcheck struct{ Test []string }
	Volumes     []struct{ Target string }
	Ports       []struct {
		Target    int
		Published string
	}
}

func readCompose(t *testing.T, path string) map[string]service {
	command := exec.Command("docker-compose", "--file", path, "config", "--format=json")
	command.Env, command.Stderr = append(os.Environ(), "KSIM_CONTROL_SECRET=s3cret"), t.Output()
	var file struct{ Services map[string]service }
	check(json.Unmarshal(must(command.Output()), &file))
	return file.Services
}

// machine is a thread with a network, mounts and a host name of its own. The sockets and processes that it makes share
// them.
type machine struct {
	work   chan func()
	thread int
}

// newMachine makes one that lasts until the process ends, as a closed client may still dial.
func newMachine() *machine {
	m := &machine{work: make(chan func())}
	go func() {
		runtime.LockOSThread()
		for f := range m.work {
			f()
		}
	}()
	check(m.do(func() error {
		m.thread = syscall.Gettid()
		check(syscall.Unshare(syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWUTS))
		return syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, "")
	}))
	m.ip("link set lo up")
	return m
}

func (m *machine) do(f func() error) error {
	result := make(chan error)
	m.work <- func() { result <- f() }
	return <-result
}

func (m *machine) ip(commands ...string) {
	for _, args := range commands {
		command := exec.Command("ip", strings.Fields(args)...)
		command.Stderr = os.Stderr
		check(m.do(command.Run))
	}
}

func (m *machine) dial(ctx context.Context, address string) (conn net.Conn, err error) {
	err = m.do(func() (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", address)
		return err
	})
	return conn, err
}

// container runs the service named kafka, and is joined to a host by a cable.
type container struct {
	service
	t            *testing.T
	image        v1.Image
	config       v1.Config
	host, inside *machine
	// volumes holds the folder behind each mount point.
	volumes map[string]string
	root    string
	process *exec.Cmd
}

func newContainer(t *testing.T, image v1.Image, s service) *container {
	c := &container{service: s, t: t, image: image, config: must(image.ConfigFile()).Config, volumes: map[string]string{}}
	for _, volume := range s.Volumes {
		c.volumes[volume.Target] = t.TempDir()
	}
	for target := range c.config.Volumes {
		c.volumes[target] = t.TempDir()
	}
	c.host, c.inside = newMachine(), newMachine()
	c.host.ip(fmt.Sprint("link add host type veth peer name inside netns ", c.inside.thread),
		"address add 192.0.2.1/24 dev host", "link set host up")
	c.inside.ip("address add "+containerIP+"/24 dev inside", "link set inside up")
	check(c.inside.do(func() error { return syscall.Sethostname([]byte("kafka")) }))
	return c
}

// create unpacks the image anew, so that only the volumes are left of an earlier run.
func (c *container) create() {
	c.root = c.t.TempDir()
	unpack := exec.Command("tar", "--extract", "--numeric-owner", "--directory", c.root)
	unpack.Stdin, unpack.Stderr = mutate.Extract(c.image), c.t.Output()
	check(unpack.Run())
	check(os.Chmod(c.root, 0o755))
	hosts := "127.0.0.1 localhost\n" + containerIP + " kafka\n"
	check(os.WriteFile(filepath.Join(c.root, "etc/hosts"), []byte(hosts), 0o644))
	check(os.Mkdir(filepath.Join(c.root, "dev"), 0o755))
	check(os.WriteFile(filepath.Join(c.root, "dev/null"), nil, 0o666))
	c.mount("/dev/null", "/dev/null")
	for target, folder := range c.volumes {
		covered := must(os.Stat(filepath.Join(c.root, target)))
		owner := covered.Sys().(*syscall.Stat_t)
		check(os.Chown(folder, int(owner.Uid), int(owner.Gid)))
		check(os.Chmod(folder, covered.Mode()))
		c.mount(folder, target)
	}
}

func (c *container) mount(source, target string) {
	target = filepath.Join(c.root, target)
	check(c.inside.do(func() error { return syscall.Mount(source, target, "", syscall.MS_BIND, "") }))
}

// command makes a process of the container. It is the first of its own, as an entry point is.
func (c *container) command(environment map[string]string, args ...string) *exec.Cmd {
	user := uint32(must(strconv.Atoi(c.config.User)))
	command := exec.CommandContext(c.t.Context(), c.config.Entrypoint[0], args...)
	command.Dir, command.Env, command.Stderr = c.config.WorkingDir, slices.Clone(c.config.Env), c.t.Output()
	for name, value := range environment {
		command.Env = append(command.Env, name+"="+value)
	}
	command.SysProcAttr = &syscall.SysProcAttr{
		Chroot: c.root, Cloneflags: syscall.CLONE_NEWPID, Pdeathsig: syscall.SIGKILL,
		Credential: &syscall.Credential{Uid: user, Gid: user},
	}
	return command
}

// start returns once ksim has printed its addresses.
func (c *container) start() {
	c.t.Helper()
	process := c.command(c.Environment, c.Command...)
	stdout := must(process.StdoutPipe())
	check(c.inside.do(process.Start))
	c.process = process
	c.t.Cleanup(func() { process.Wait() })
	if !bufio.NewScanner(stdout).Scan() {
		c.t.Fatalf("the container ended with %v", process.Wait())
	}
}

func (c *container) stop(signal syscall.Signal) error {
	check(c.process.Process.Signal(signal))
	return c.process.Wait()
}

// exec runs a command beside the entry point.
func (c *container) exec(environment map[string]string, args ...string) (string, error) {
	var output strings.Builder
	command := c.command(environment, args...)
	command.Stdout = &output
	check(c.inside.do(command.Start))
	err := command.Wait()
	return output.String(), err
}

// healthChecks returns the image's, and the service's own if it has one.
func (c *container) healthChecks() [][]string {
	checks := [][]string{c.config.Healthcheck.Test[1:]}
	if test := c.Healthcheck.Test; len(test) > 0 && test[0] == "CMD-SHELL" {
		return append(checks, []string{"/bin/sh", "-c", test[1]})
	} else if len(test) > 0 {
		return append(checks, test[1:])
	}
	return checks
}

// dialFromHost reaches only the published ports, by the host's own name.
func (c *container) dialFromHost(ctx context.Context, _, address string) (net.Conn, error) {
	for _, port := range c.Ports {
		if address == "localhost:"+port.Published || address == "127.0.0.1:"+port.Published {
			return c.host.dial(ctx, fmt.Sprint(containerIP, ":", port.Target))
		}
	}
	return nil, fmt.Errorf("the host cannot reach %s", address)
}

// dialFromInside knows the service by its name alone, as the others of a Compose file do.
func (c *container) dialFromInside(ctx context.Context, _, address string) (net.Conn, error) {
	if port, ok := strings.CutPrefix(address, "kafka:"); ok {
		return c.inside.dial(ctx, containerIP+":"+port)
	}
	return nil, fmt.Errorf("a service cannot reach %s", address)
}
