package timeline

import "github.com/ksim/ksim/internal/core"

// mostLines is how many of a script's last steps a page shows.
const mostLines = 500

// Script is how a script went, step by step.
type Script struct {
	// Lesson is its opening comment.
	Lesson string `json:"lesson"`
	Lines  []Line `json:"lines"`

	cluster *core.Cluster
}

// Line is a step that has run.
type Line struct {
	// stamp is its end.
	stamp
	Number  int    `json:"number"`
	Text    string `json:"text"`
	Comment string `json:"comment,omitempty"`
	// Check says that it only looks, and Fault that it does harm to the cluster.
	Check  bool `json:"check,omitempty"`
	Fault  bool `json:"fault,omitempty"`
	Failed bool `json:"failed,omitempty"`
}

// Add takes a step that has just ended.
func (s *Script) Add(c *core.Cluster, line Line) {
	if c != s.cluster { // a reset starts a new timeline
		s.cluster, s.Lines = c, nil
	}
	line.stamp = stamp{c.Trace().Sequence(), c.Now().Microseconds()}
	s.Lines = append(s.Lines[max(0, len(s.Lines)+1-mostLines):], line)
}

// Case is what is wrong with a service under test.
type Case struct {
	Headline string `json:"headline"`
	// Input is the record that it is about, if any. Facts are the labelled rows of its report.
	Input string      `json:"input"`
	Facts [][2]string `json:"facts"`
	Log   []string    `json:"log"`
}
