//go:build unix

package main

import (
	"cmp"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// mountedSettings is where apache/kafka looks for a user's own.
const mountedSettings = "/mnt/shared/config/server.properties"

// entryPoint becomes ksim serve with more flags, or else the command that it is given. So that one gets the signals.
func entryPoint(args []string) error {
	if len(args) == 0 || strings.HasPrefix(args[0], "-") {
		args = slices.Concat([]string{"ksim", "serve", "--env", "--log-level=info"}, defaultFlags(args), args)
	}
	path, err := exec.LookPath(args[0])
	if err != nil {
		return err
	}
	return syscall.Exec(path, args, os.Environ())
}

func defaultFlags(given []string) []string {
	flags := []string{"--data-dir=" + dataDir()}
	// Of other flags the last one counts, but this one adds up.
	if !slices.ContainsFunc(given, func(arg string) bool { return strings.HasPrefix(arg, "--listen") }) {
		flags = append(flags, "--listen=0.0.0.0")
	}
	if _, err := os.Stat(mountedSettings); err == nil {
		flags = append(flags, "--config="+mountedSettings)
	}
	return flags
}

// dataDir is where the image that the variables were written for keeps its logs, and so where the volume is.
func dataDir() string {
	dirs := cmp.Or(os.Getenv("KAFKA_CFG_LOG_DIRS"), os.Getenv("KAFKA_LOG_DIRS"), os.Getenv("KAFKA_LOG_DIR"))
	if first, _, _ := strings.Cut(dirs, ","); first != "" {
		return strings.TrimSpace(first)
	}
	if slices.ContainsFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "KAFKA_CFG_") }) {
		return "/bitnami/kafka/data"
	}
	return "/var/lib/kafka/data"
}
