//go:build unix

package supervisor

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
)

// groupsBelow returns the groups of a process's descendants, where /proc lists them.
func groupsBelow(pid int) (groups []int) {
	for _, descendant := range family(pid)[1:] {
		if group, err := syscall.Getpgid(descendant); err == nil && group > 1 {
			groups = append(groups, group)
		}
	}
	return groups
}

// onlyZombiesIn is for containers whose first process reaps no orphans. A dead one stays in its group there.
func onlyZombiesIn(groups []int) bool {
	folders, _ := filepath.Glob("/proc/[1-9]*")
	for _, folder := range folders {
		pid, _ := strconv.Atoi(filepath.Base(folder))
		if group, err := syscall.Getpgid(pid); err != nil || !slices.Contains(groups, group) {
			continue
		}
		// A process shows as a zombie once its first thread has ended, while others may hold its files.
		status, err := os.ReadFile(folder + "/status")
		if err == nil && (!bytes.Contains(status, []byte("\nState:\tZ")) || !bytes.Contains(status, []byte("\nThreads:\t1\n"))) {
			return false
		}
	}
	return len(folders) > 0
}
