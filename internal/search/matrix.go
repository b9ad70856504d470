package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/ksim/ksim/internal/chaos"
)

// DefaultCellRuns is how many runs a cell of the matrix gets by default.
const DefaultCellRuns = 1000

// Verdicts of a cell, besides a Kind of failure.
const (
	Clean    = "clean"
	Untested = "untested"
)

// Cell is one search of the matrix.
type Cell struct {
	Acks    string   `json:"acks"`
	MinISR  int      `json:"min_insync_replicas"`
	Unclean bool     `json:"unclean_election"`
	Faults  []string `json:"faults"`
	// MaxCrashed is 1 or "all", as the flag takes it.
	MaxCrashed string `json:"max_crashed"`
	Verdict    string `json:"verdict"`
	// Runs is how many were made. If one failed, it is the last.
	Runs int `json:"runs"`
}

// Matrix is producer and topic settings against kinds of fault, row by row.
type Matrix struct {
	Seed  uint64 `json:"seed"`
	Cells []Cell `json:"cells"`
}

type column struct {
	fault      string
	oneCrashed bool
}

// Each column has stall beside its own fault, since most losses need a follower that is behind.
var columns = []column{
	{"isolate", false}, {"pause", false}, {"stop", false},
	{"kill", true}, {"kill", false}, {"powerloss", true}, {"powerloss", false}, {"wipe", true}, {"wipe", false},
}

func emptyCells() (cells []Cell) {
	for _, acks := range []string{"0", "1", "all"} {
		for _, minISR := range []int{1, 2} {
			for _, unclean := range []bool{false, true} {
				for _, c := range columns {
					cell := Cell{Acks: acks, MinISR: minISR, Unclean: unclean, Faults: []string{"stall", c.fault}, MaxCrashed: "all"}
					if c.oneCrashed {
						cell.MaxCrashed = "1"
					}
					cells = append(cells, cell)
				}
			}
		}
	}
	return cells
}

// RunMatrix searches every cell with the options, in which it replaces what the cell varies.
func RunMatrix(ctx context.Context, options Options) (Matrix, error) {
	m := Matrix{Seed: options.Seed, Cells: emptyCells()}
	for _, setting := range options.Settings {
		if name, _, _ := strings.Cut(setting, "="); slices.Contains([]string{"min.insync.replicas",
			"unclean.leader.election.enable"}, strings.TrimSpace(name)) {
			return Matrix{}, fmt.Errorf("the matrix varies %s itself", name)
		}
	}
	for i := range m.Cells {
		if err := m.Cells[i].search(ctx, options); err != nil {
			return Matrix{}, err
		}
		if options.Progress != nil {
			options.Progress(i+1, len(m.Cells))
		}
	}
	return m, nil
}

func (c *Cell) search(ctx context.Context, o Options) error {
	o.Acks, o.Faults, o.MaxCrashed, o.Progress = c.Acks, c.Faults, chaos.NoLimit, nil
	if c.MaxCrashed == "1" {
		o.MaxCrashed = 1
	}
	o.Runs = cmp.Or(o.Runs, DefaultCellRuns)
	o.Settings = append(slices.Clip(o.Settings), "min.insync.replicas="+strconv.Itoa(c.MinISR),
		"unclean.leader.election.enable="+strconv.FormatBool(c.Unclean))
	s, err := newSpace(o)
	if err != nil {
		return err
	}
	found, err := s.sweep(ctx)
	if c.Verdict, c.Runs = cmp.Or(string(found.failed), Clean), found.tally.Runs; errors.Is(err, ErrUntested) {
		c.Verdict, err = Untested, nil
	}
	return err
}

// Bugs returns the cells whose failure is not a loss.
func (m Matrix) Bugs() []Cell {
	return slices.DeleteFunc(slices.Clone(m.Cells), func(c Cell) bool {
		return slices.Contains([]string{Clean, Untested, string(Loss)}, c.Verdict)
	})
}

// Flags returns the flags of `ksim explore` that search this cell alone.
func (c Cell) Flags() string {
	return fmt.Sprintf("--acks %s --set min.insync.replicas=%d --set unclean.leader.election.enable=%v --faults %s --max-crashed %s",
		c.Acks, c.MinISR, c.Unclean, strings.Join(c.Faults, ","), c.MaxCrashed)
}

// String draws the matrix as a table.
func (m Matrix) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	header := []string{"acks", "min.isr", "unclean"}
	for _, c := range columns {
		switch {
		case c.oneCrashed:
			header = append(header, c.fault+" 1")
		case slices.Contains(columns, column{c.fault, true}):
			header = append(header, c.fault+" all")
		default:
			header = append(header, c.fault)
		}
	}
	fmt.Fprintln(table, strings.Join(header, "\t"))
	cleanRuns := 0
	for row := range slices.Chunk(m.Cells, len(columns)) {
		fmt.Fprintf(table, "%s\t%d\t%v", row[0].Acks, row[0].MinISR, row[0].Unclean)
		for _, c := range row {
			if c.Verdict == Clean {
				cleanRuns = c.Runs
			}
			fmt.Fprint(table, "\t", c.Verdict)
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush() // a strings.Builder does not fail
	text.WriteString("\nEach column has stall as well. 1 and all are how many brokers may crash in a run.\n")
	if cleanRuns > 0 {
		fmt.Fprintf(&text, "A clean cell lost nothing in %d runs of seed %d. That is evidence, not proof.\n",
			cleanRuns, m.Seed)
	}
	return text.String()
}
