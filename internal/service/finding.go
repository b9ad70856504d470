package service

import (
	"fmt"
	"slices"
	"strings"
)

// Kind is what is wrong with a run.
type Kind string

// The kinds of findings.
const (
	Missing     Kind = "missing"
	Duplicated  Kind = "duplicated"
	Unexpected  Kind = "unexpected"
	Reordered   Kind = "reordered"
	Stuck       Kind = "stuck"
	Uncommitted Kind = "uncommitted"
	Rewound     Kind = "rewound"
	// Unconnected is no verdict on the service's work, as there was none.
	Unconnected Kind = "unconnected"
)

// Who is to blame for a finding.
const (
	BlameService = "service"
	BlameCluster = "cluster"
)

// Finding is the first thing that is wrong with a run. Fields that do not apply are empty.
type Finding struct {
	Kind     Kind   `json:"kind"`
	Headline string `json:"headline"`
	Blame    string `json:"blame"`
	Input    string `json:"input,omitempty"`
	Expected string `json:"expected,omitempty"`
	Actual   string `json:"actual,omitempty"`
	// Fault is what was done to the service, and Request where it struck.
	Fault   string `json:"fault,omitempty"`
	Request string `json:"request,omitempty"`
	// Wire is what the service did, and Mistake what that suggests.
	Wire    string   `json:"wire,omitempty"`
	Mistake string   `json:"mistake,omitempty"`
	Log     []string `json:"log"`
	// Altered says that an output is not as in the runs without faults, as opposed to absent or repeated.
	Altered bool `json:"-"`
}

// Facts returns the labelled rows of its report.
func (f *Finding) Facts() [][2]string {
	cause := "Likely mistake"
	if f.Blame == BlameCluster {
		cause = "Cause"
	}
	return slices.DeleteFunc([][2]string{
		{"Input", f.Input}, {"Expected", f.Expected}, {"Actual", f.Actual}, {"Fault", f.Fault},
		{"Struck at", f.Request},
		{"On the wire", f.Wire}, {cause, f.Mistake},
	}, func(row [2]string) bool { return row[1] == "" })
}

func (f *Finding) String() string {
	var text strings.Builder
	text.WriteString(f.Headline)
	for _, row := range f.Facts() {
		fmt.Fprintf(&text, "\n  %-15s %s", row[0]+":", row[1])
	}
	return text.String() + LogSection(f.Log)
}

// LogSection is a service's last lines as the end of a report.
func LogSection(lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return "\n  Its last log lines:\n    " + strings.Join(lines, "\n    ")
}
