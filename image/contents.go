package main

import (
	"archive/tar"
	"maps"
	"os"
	"path"
	"slices"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const (
	// user has the id of apache/kafka's, so that it can write to the same volumes.
	user       = 1000
	entryPoint = "/etc/kafka/docker/run"
	toolsPath  = "/usr/libexec/ksim-tools"
)

var settings = v1.Config{
	User:       "1000",
	Entrypoint: []string{entryPoint},
	Env: []string{
		"PATH=/usr/local/bin:/usr/bin:/bin:/opt/kafka/bin",
		// Through this file, ksim ctl in the container finds the control endpoint and its secret.
		"KSIM_READY_FILE=/tmp/ksim.json",
	},
	WorkingDir:   "/",
	ExposedPorts: map[string]struct{}{"9092/tcp": {}},
	Volumes:      map[string]struct{}{"/var/lib/kafka/data": {}},
	StopSignal:   "SIGTERM",
	Healthcheck: &v1.HealthConfig{
		Test: []string{"CMD", "ksim", "ctl", "status"}, Interval: 2 * time.Second, Timeout: 10 * time.Second, Retries: 30,
	},
	Labels: map[string]string{"org.opencontainers.image.title": "ksim"},
}

// writable are where Compose files for the images of Apache, Confluent and Bitnami mount volumes. A new volume gets
// the owner of the folder that it covers.
var writable = []string{
	"/var/lib/kafka", "/var/lib/kafka/data", "/tmp/kraft-combined-logs", "/tmp/kafka-logs", "/etc/kafka/secrets",
	"/mnt/shared/config", "/bitnami", "/bitnami/kafka", "/home/appuser",
}

// file is an entry of the image's one layer.
type file struct {
	tar.Header
	content []byte
}

// contents lists the image's files, each after its folder. It takes the paths of the two programs.
func contents(ksim, tools string) ([]file, error) {
	files := map[string]file{}
	add := func(name string, f file) {
		for folder := path.Dir(name); folder != "/" && files[folder].Typeflag == 0; folder = path.Dir(folder) {
			files[folder] = file{Header: tar.Header{Typeflag: tar.TypeDir, Mode: 0o755}}
		}
		files[name] = f
	}
	regular := func(name string, mode int64, content []byte) {
		add(name, file{tar.Header{Typeflag: tar.TypeReg, Mode: mode, Size: int64(len(content))}, content})
	}
	for _, copied := range []struct {
		from, to string
		mode     int64
	}{
		{ksim, "/usr/local/bin/ksim", 0o755},
		{tools, toolsPath, 0o755},
		{"../LICENSE", "/usr/share/licenses/ksim/LICENSE", 0o644},
		{"../THIRD_PARTY_LICENSES.txt", "/usr/share/licenses/ksim/THIRD_PARTY_LICENSES.txt", 0o644},
	} {
		content, err := os.ReadFile(copied.from)
		if err != nil {
			return nil, err
		}
		regular(copied.to, copied.mode, content)
	}
	regular("/etc/passwd", 0o644, []byte("root:x:0:0::/:/bin/sh\nappuser:x:1000:1000::/home/appuser:/bin/sh\n"))
	regular("/etc/hosts", 0o644, []byte("127.0.0.1 localhost\n::1 localhost\n")) // an engine brings its own
	// Bitnami's volumes belong to another user, and to the group root.
	regular("/etc/group", 0o644, []byte("root:x:0:appuser\nappuser:x:1000:\n"))
	add("/tmp", file{Header: tar.Header{Typeflag: tar.TypeDir, Mode: 0o1777}})
	for _, folder := range writable {
		add(folder, file{Header: tar.Header{Typeflag: tar.TypeDir, Mode: 0o775, Uid: user}})
	}
	for _, name := range toolNames() {
		add(name, file{Header: tar.Header{Typeflag: tar.TypeSymlink, Mode: 0o777, Linkname: toolsPath}})
	}
	var sorted []file
	for _, name := range slices.Sorted(maps.Keys(files)) {
		f := files[name]
		f.Name, f.ModTime = name[1:], time.Unix(0, 0)
		sorted = append(sorted, f)
	}
	return sorted, nil
}

// toolNames are the paths by which health checks call the tools.
func toolNames() []string {
	names := []string{entryPoint}
	for _, name := range []string{"sh", "bash", "nc", "grep", "cat", "sleep", "timeout"} {
		names = append(names, "/bin/"+name, "/usr/bin/"+name)
	}
	for _, name := range []string{"kafka-topics", "kafka-broker-api-versions", "kafka-cluster"} {
		names = append(names, "/opt/kafka/bin/"+name+".sh", "/opt/bitnami/kafka/bin/"+name+".sh",
			"/usr/bin/"+name, "/bin/"+name)
	}
	return names
}
