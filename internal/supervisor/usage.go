package supervisor

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// Usage is how long a program's threads have been on a core, and the longest that one has waited for a core.
type Usage struct{ Ran, Waited time.Duration }

// Meter follows a program's usage. It reads zero where /proc does not tell, and is not safe for concurrent use.
type Meter struct {
	group   *Group
	pids    []int
	listed  time.Time
	threads map[string]Usage
}

// Meter returns a new meter.
func (g *Group) Meter() *Meter { return &Meter{group: g, threads: map[string]Usage{}} }

// Read returns the usage since the last reading. What a thread has used since then is lost if it has ended.
func (m *Meter) Read() (since Usage) {
	const listInterval = 500 * time.Millisecond
	if time.Since(m.listed) >= listInterval {
		m.pids, m.listed = family(m.group.pid), time.Now()
	}
	for _, pid := range m.pids {
		for _, thread := range threadsOf(pid) {
			var now Usage
			text, _ := os.ReadFile(thread + "/schedstat")
			if _, err := fmt.Sscan(string(text), &now.Ran, &now.Waited); err == nil {
				last := m.threads[thread]
				since.Ran += max(now.Ran-last.Ran, 0)
				since.Waited = max(since.Waited, now.Waited-last.Waited)
				m.threads[thread] = now
			}
		}
	}
	return since
}

// threadsOf returns the folders of a process's threads.
func threadsOf(pid int) (folders []string) {
	folder := fmt.Sprintf("/proc/%d/task/", pid)
	threads, _ := os.ReadDir(folder)
	for _, thread := range threads {
		folders = append(folders, folder+thread.Name())
	}
	return folders
}

// family returns a process and, where /proc lists them, its descendants.
func family(pid int) []int {
	pids := []int{pid}
	for _, thread := range threadsOf(pid) {
		children, _ := os.ReadFile(thread + "/children")
		for word := range strings.FieldsSeq(string(children)) {
			if child, err := strconv.Atoi(word); err == nil {
				pids = append(pids, family(child)...)
			}
		}
	}
	return pids
}
