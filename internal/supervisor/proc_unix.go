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

// groupsOfFamily returns the groups of a process and, where /proc lists them, of its descendants.
func groupsOfFamily(pid int) (groups []int) {
	for _, member := range family(pid) {
		if group, err := syscall.Getpgid(member); err == nil && group > 1 {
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
		if err == nil && (!bytes.Contains(status, []byte("\nState:\tZ")) ||
			!bytes.Contains(status, []byte("\nThreads:\t1\n"))) {
			return false
		}
	}
	return len(folders) > 0
}
