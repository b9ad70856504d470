package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"

	"golang.org/x/term"
)

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// coloured paints the tables of replicas that pass through it, if out is a terminal that wants colour.
func coloured(out io.Writer) io.Writer {
	if !isTerminal(out) || os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" {
		return out
	}
	return painter{out}
}

type painter struct{ out io.Writer }

var paintable = regexp.MustCompile(`\[e(\d+) [\d-]+\]|<- the leader lacks offsets? [\d-]+`)

func (p painter) Write(text []byte) (int, error) {
	const boldRed = "1;31"
	epochColours := []string{"34", "33", "32", "35", "36"}
	_, err := p.out.Write(paintable.ReplaceAllFunc(text, func(match []byte) []byte {
		colour := boldRed
		if epoch, err := strconv.Atoi(string(paintable.FindSubmatch(match)[1])); err == nil {
			colour = epochColours[epoch%len(epochColours)]
		}
		return fmt.Appendf(nil, "\x1b[%sm%s\x1b[0m", colour, match)
	}))
	if err != nil {
		return 0, err
	}
	return len(text), nil
}
