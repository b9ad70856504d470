package kafka

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
)

// java makes the JVMs of one cluster. They share a process group with a shell that kills the group when its
// input ends, which happens however this process ends.
type java struct {
	options []string
	lib     string // the folder with a release's jars
	// archive holds parsed classes, which shorten a start. The first broker that is stopped writes it.
	archive  string
	watchdog *exec.Cmd
	lifeline io.Closer
}

func newJava(lib, dataDir string, cfg Config) (*java, error) {
	j := &java{options: []string{"-Xmx1g"}, lib: lib}
	if !cfg.JIT {
		j.archive = archiveOf(lib)
		j.options = []string{
			"-Xms256m", "-Xmx640m", "-XX:MetaspaceSize=128m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC",
			"-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote",
		}
	}
	j.options = append(j.options, "-XX:-UsePerfData", "-Djava.io.tmpdir="+dataDir,
		"-Dorg.slf4j.simpleLogger.showDateTime=true", "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS")
	if cfg.Quiet { // awaitServing still needs its line
		j.options = append(j.options, "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
			"-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info")
	}

	j.watchdog = exec.Command("sh", "-c", `trap '' HUP; read -r line; rm -rf "$0"; kill -KILL 0`, dataDir)
	j.watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	var err error
	if j.lifeline, err = j.watchdog.StdinPipe(); err != nil {
		return nil, err
	}
	if err := j.watchdog.Start(); err != nil {
		return nil, err
	}
	return j, nil
}

func archiveOf(lib string) string { return filepath.Join(filepath.Dir(lib), "classes.jsa") }

// with makes JVMs of another release, in the same process group.
func (j java) with(lib string) *java {
	if j.lib = lib; j.archive != "" {
		j.archive = archiveOf(lib)
	}
	return &j
}

func (j *java) command(args ...string) *exec.Cmd {
	// The simple logger goes first: Kafka 3 brings another, which prints nothing until it is configured.
	classpath := filepath.Join(j.lib, "slf4j-simple-"+loggerVersion+".jar") + ":" + filepath.Join(j.lib, "*")
	args = append([]string{"-cp", classpath}, args...)
	if exists(j.archive) {
		args = append([]string{"-XX:SharedArchiveFile=" + j.archive}, args...)
	}
	cmd := exec.Command("java", slices.Concat(j.options, args)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: j.watchdog.Process.Pid}
	return cmd
}

// server is the command of a node. If there is no archive yet, it writes one when it is stopped.
func (j *java) server(properties string) *exec.Cmd {
	if j.archive == "" || exists(j.archive) {
		return j.command("kafka.Kafka", properties)
	}
	return j.command("-XX:ArchiveClassesAtExit="+j.draftArchive(), "kafka.Kafka", properties)
}

func (j *java) draftArchive() string { return fmt.Sprint(j.archive, ".", j.watchdog.Process.Pid) }

// keepArchive publishes what a stopped node has written, so that no JVM ever sees half an archive.
func (j *java) keepArchive() error {
	if !exists(j.draftArchive()) {
		return nil
	}
	return os.Rename(j.draftArchive(), j.archive)
}

func (j *java) close() {
	j.lifeline.Close()
	_ = j.watchdog.Wait() // it ends by its own signal
}
