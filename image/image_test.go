//go:build linux

package main

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
)

var released = flag.String("archive", "", "test the image in `FILE`, instead of building one")

// load builds the archive, and reads it both as an OCI layout and as docker load does.
func load(t *testing.T) v1.Image {
	archive, folder := *released, t.TempDir()
	if archive == "" {
		archive = filepath.Join(t.TempDir(), "image.tar")
		check(build(options{out: archive, arch: runtime.GOARCH, tag: "ksim"})) // -trimpath would compile everything again
	}
	check(exec.Command("tar", "--extract", "--file", archive, "--directory", folder).Run())
	index := must(layout.ImageIndexFromPath(folder))
	image := must(index.Image(must(index.IndexManifest()).Manifests[0].Digest))
	check(validate.Index(index))
	if loaded := must(tarball.ImageFromPath(archive, new(must(name.NewTag("ksim"))))); must(loaded.ConfigName()) != must(image.ConfigName()) {
		t.Fatal("the archive's two manifests name different images")
	}
	return image
}

func TestTheImage(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("it takes root to make namespaces, and to run as the image's user")
	}
	image := load(t)
	start := func(t *testing.T, s service) *container {
		t.Parallel()
		c := newContainer(t, image, s)
		c.create()
		c.start()
		return c
	}
	login := kgo.SASL(plain.Auth{User: "ann", Pass: "secret"}.AsMechanism())
	for path, reach := range map[string]struct {
		outside, inside string
		options         []kgo.Opt
	}{
		"testdata/apache.yaml":           {outside: "localhost:29092", inside: "kafka:9094"},
		"testdata/bitnami.yaml":          {outside: "localhost:9094", inside: "kafka:9092", options: []kgo.Opt{login}},
		"testdata/confluent.yaml":        {outside: "localhost:9092", inside: "kafka:29092"},
		"../recipes/docker/compose.yaml": {outside: "localhost:9092", inside: "kafka:19092"},
	} {
		t.Run(filepath.Base(path), func(t *testing.T) {
			services := readCompose(t, path)
			c := start(t, services["kafka"])
			outside := append([]kgo.Opt{kgo.SeedBrokers(reach.outside), kgo.Dialer(c.dialFromHost)}, reach.options...)
			inside := []kgo.Opt{kgo.SeedBrokers(reach.inside), kgo.Dialer(c.dialFromInside)}
			c.wantHealth(true)
			exchange(t, outside, inside, "a")
			if err := c.stop(syscall.SIGTERM); err != nil {
				t.Errorf("SIGTERM ends it with %v", err)
			}
			c.wantHealth(false)
			c.create()
			c.start()
			exchange(t, inside, outside, "a", "b")
			c.stop(syscall.SIGKILL)
			c.wantHealth(false)
			c.start()
			exchange(t, outside, inside, "a", "b", "c")
			if app, ok := services["app"]; ok {
				must(c.exec(app.Environment, app.Command...))
				c.wantOutput("ksim ctl status", "down")
				c.wantOutput("ksim ctl settle && ksim ctl produce orders value=d && ksim dump orders", `"value":"d"`)
				c.wantOutput("ksim dump orders", `"value":"c"`)
			}
		})
	}
	t.Run("without variables", func(t *testing.T) {
		c := start(t, readCompose(t, "testdata/bare.yaml")["kafka"])
		host := []kgo.Opt{kgo.SeedBrokers("localhost:9092"), kgo.Dialer(c.dialFromHost)}
		exchange(t, host, host, "a")
		c.wantOutput("ksim dump orders", `"value":"a"`)
	})
	t.Run("tools", func(t *testing.T) { testTools(start(t, readCompose(t, "testdata/apache.yaml")["kafka"])) })
}

// exchange writes the last of the values with one client, and reads them all with the other.
func exchange(t *testing.T, writer, reader []kgo.Opt, values ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	producer := must(kgo.NewClient(slices.Concat(writer, []kgo.Opt{kgo.AllowAutoTopicCreation()})...))
	defer producer.Close()
	last := values[len(values)-1]
	if err := producer.ProduceSync(ctx, &kgo.Record{Topic: "orders", Value: []byte(last)}).FirstErr(); err != nil {
		t.Fatal(err)
	}
	consumer := must(kgo.NewClient(slices.Concat(reader, []kgo.Opt{kgo.ConsumeTopics("orders")})...))
	defer consumer.Close()
	var got []string
	for !slices.Contains(got, last) && ctx.Err() == nil {
		consumer.PollFetches(ctx).EachRecord(func(r *kgo.Record) { got = append(got, string(r.Value)) })
	}
	if !slices.Equal(got, values) {
		t.Fatalf("the topic has %q, not %q", got, values)
	}
}

func (c *container) wantHealth(healthy bool) {
	c.t.Helper()
	for _, command := range c.healthChecks() {
		if _, err := c.exec(c.Environment, command...); (err == nil) != healthy {
			c.t.Errorf("%q gives %v", command, err)
		}
	}
}

func (c *container) wantOutput(line, want string) {
	c.t.Helper()
	if output, err := c.exec(c.Environment, "sh", "-c", line); err != nil || !strings.Contains(output, want) {
		c.t.Errorf("%s gives %v and %q, which should hold %q", line, err, output, want)
	}
}

func testTools(c *container) {
	const topics = "kafka-topics --bootstrap-server kafka:9094 "
	c.wantOutput("kafka-cluster.sh cluster-id -b localhost:9092", "Cluster ID: a3NpbS1pbWFnZS10ZXN0cw")
	c.wantOutput(topics+"--create --topic t --partitions 2 --config cleanup.policy=compact", "Created topic t.")
	c.wantOutput(topics+"--create --topic t --if-not-exists && "+topics+"--describe --topic t", "Partition: 1\tLeader: 1")
	c.wantOutput("sleep 0.001; cat /etc/passwd | grep -i 'nobody\\|^APP'", "appuser")
	for line, holds := range map[string]bool{
		topics + "--list | grep -qx t":                              true,
		topics + "--list | grep -q 't|u'":                           false,
		topics + "--create --topic t":                               false,
		topics + "--describe --topic u":                             false,
		topics + "--delete --topic t":                               false,
		"nc -zv -w 60 kafka 9094":                                   true,
		"nc -z localhost 9093":                                      false,
		"bash -c 'echo > /dev/tcp/localhost/9092'":                  true,
		"bash -c '< /dev/tcp/localhost/9092'":                       true,
		"bash -c '< /dev/tcp/localhost/9093'":                       false,
		"timeout 60 sh -c 'cat < /dev/null > /dev/tcp/kafka/9094'":  true,
		"timeout 60 sh -ec 'cat < /dev/null > /dev/tcp/kafka/1; :'": false,
		"timeout 0.001 sleep 1h":                                    false,
	} {
		if _, err := c.exec(nil, "sh", "-c", line); (err == nil) != holds {
			c.t.Errorf("%s gives %v", line, err)
		}
	}
}
