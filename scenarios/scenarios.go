// Package scenarios runs ksim scripts as Go tests, and holds the scripts that ship with ksim.
package scenarios

import (
	"embed"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/script"
	"github.com/ksim/ksim/internal/timeline"
)

// Run runs each script that matches a pattern, such as "testdata/*.ksim", as a subtest on a fresh
// cluster. It fails the test if none matches. If the environment variable KSIM_HTML names a folder,
// each script's timeline is written there, as NAME.html or, if the pattern has matched that name
// in another folder already, as NAME.2.html and so on.
func Run(t *testing.T, glob string) {
	t.Helper()
	paths, err := filepath.Glob(glob)
	if err != nil {
		t.Fatalf("%s: %v", glob, err)
	}
	if len(paths) == 0 {
		t.Fatalf("no script matches %s", glob)
	}
	seen := map[string]int{}
	for _, path := range paths {
		page := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
		if seen[page]++; seen[page] > 1 {
			page += "." + strconv.Itoa(seen[page])
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Helper()
			runFile(t, path, os.Getenv("KSIM_HTML"), page+".html")
		})
	}
}

func runFile(t *testing.T, path, pageFolder, page string) {
	t.Helper()
	source := script.File(path)
	source.Timeline = pageFolder != ""
	result := script.Run(t.Context(), source, t.Output())
	if result.Verdict != script.Passed {
		t.Error(result.Explanation())
	}
	if result.Timeline != nil {
		if err := timeline.WriteFile(filepath.Join(pageFolder, page), result.Timeline); err != nil {
			t.Errorf("KSIM_HTML: %v", err)
		}
	}
}

//go:embed examples/*.ksim
var examples embed.FS

// Examples returns the shipped scripts, as NAME.ksim. The first line of each says what it teaches.
func Examples() fs.FS {
	folder, _ := fs.Sub(examples, "examples") // the name is valid
	return folder
}
