//go:build unix

package supervisor

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// groupsBelow returns the groups of a process's descendants, where /proc lists them.
func groupsBelow(pid int) (groups []int) {
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, thread := range threads {
		children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%s/children", pid, thread.Name()))
		for word := range strings.FieldsSeq(string(children)) {
			child, _ := strconv.Atoi(word)
			if group, err := syscall.Getpgid(child); err == nil && group > 1 {
				groups = append(append(groups, group), groupsBelow(child)...)
			}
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
