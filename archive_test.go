package ksim_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// archivedFiles returns what .goreleaser.yaml puts beside the binary.
func archivedFiles(t *testing.T) (files []string) {
	_, list, _ := strings.Cut(read(t, ".goreleaser.yaml"), "files:")
	for _, item := range regexp.MustCompile(`(?m)^ +- (\S+)`).FindAllStringSubmatch(list, -1) {
		matches, _ := fs.Glob(os.DirFS("."), item[1])
		if len(matches) == 0 {
			t.Errorf("no file matches %s", item[1])
		}
		files = append(files, matches...)
	}
	return files
}

func TestTheReleaseArchiveHoldsAllThatItsPagesLinkTo(t *testing.T) {
	files, localLink := archivedFiles(t), regexp.MustCompile(`\]\(([^):# ]+)[)#]`)
	if !slices.Contains(files, "README.md") {
		t.Fatalf("the archive holds %q", files)
	}
	for _, page := range files {
		if path.Ext(page) != ".md" {
			continue
		}
		for _, link := range localLink.FindAllStringSubmatch(read(t, page), -1) {
			target := path.Join(path.Dir(page), link[1])
			if !slices.ContainsFunc(files, func(file string) bool { return file == target || path.Dir(file) == target }) {
				t.Errorf("%s links to %s, which .goreleaser.yaml leaves out", page, target)
			}
		}
	}
}
