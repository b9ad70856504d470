package script

import (
	"encoding/xml"
	"fmt"
	"io"
)

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Time     string      `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes results in the XML that CI systems read, a test case to a script.
func WriteJUnit(w io.Writer, results []Result) error {
	suite, seconds := junitSuite{Name: "ksim", Tests: len(results)}, 0.0
	for _, r := range results {
		c := junitCase{Name: r.Script, Class: "ksim", Time: fmt.Sprintf("%.3f", r.Seconds), Output: r.Output}
		switch problem := (&junitProblem{r.Headline(), r.Explanation()}); r.Verdict {
		case Failed:
			c.Failure = problem
			suite.Failures++
		case Invalid:
			c.Error = problem
			suite.Errors++
		case Passed:
		}
		suite.Cases, seconds = append(suite.Cases, c), seconds+r.Seconds
	}
	suite.Time = fmt.Sprintf("%.3f", seconds)
	text, err := xml.MarshalIndent(struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}{Suite: suite}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}
