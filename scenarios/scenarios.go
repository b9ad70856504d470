// Package scenarios runs ksim scripts as Go tests, and holds the scripts that ship with ksim.
package scenarios

import (
	"embed"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/ksim/ksim/internal/script"
)

// Run runs each script that matches a pattern, such as "testdata/*.ksim", as a subtest on a fresh
// cluster. It fails the test if none matches.
func Run(t *testing.T, glob string) {
	t.Helper()
	paths, err := filepath.Glob(glob)
	if err != nil {
		t.Fatalf("%s: %v", glob, err)
	}
	if len(paths) == 0 {
		t.Fatalf("no script matches %s", glob)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Helper()
			if result := script.Run(t.Context(), script.File(path), t.Output()); result.Verdict != script.Passed {
				t.Error(result.Explanation())
			}
		})
	}
}

//go:embed examples/*.ksim
var examples embed.FS

// Examples returns the shipped scripts, as NAME.ksim. The first line of each says what it teaches.
func Examples() fs.FS {
	folder, _ := fs.Sub(examples, "examples") // the name is valid
	return folder
}
