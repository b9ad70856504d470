package workload

import (
	"fmt"

	"github.com/ksim/ksim/internal/code"
)

// Outcome is how a workload has fared, as its client sees it. It is the result of a workload's step.
type Outcome struct {
	Done bool `json:"done"`
	// Error names the last error that the client gave up on, or is NONE.
	Error string `json:"error"`
	// Partition and Offset are those of the last record that was acknowledged or fetched, or -1.
	Partition int32 `json:"partition"`
	Offset    int64 `json:"offset"`

	Sent         int `json:"sent"`
	Acknowledged int `json:"acknowledged"`
	Failed       int `json:"failed"`
	// Retried counts the records that were sent more than once.
	Retried int `json:"retried"`
	// CreatedTopic says that a producer's topic did not exist until it wrote.
	CreatedTopic bool `json:"created_topic,omitempty"`

	// Fetched counts the rows that polls have returned, of which some were Skipped and some Handled.
	Fetched int `json:"fetched"`
	Skipped int `json:"skipped"`
	Handled int `json:"handled"`

	// Commits and Aborts count the ends of transactions that were confirmed; Commits also a processor's plain ones.
	Commits  int `json:"commits"`
	Aborts   int `json:"aborts"`
	Restarts int `json:"restarts"`
}

func newOutcome() Outcome { return Outcome{Error: code.Name(code.None), Partition: -1, Offset: -1} }

// counted writes a number with its noun.
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
