package check_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/check"
)

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func TestAPassSaysWhatWasLeftOut(t *testing.T) {
	result := check.Result{
		Verdict: check.Passed,
		Planned: 4,
		Ran:     1,
		Trials: []check.Trial{
			{Outcome: check.Survived},
			{Outcome: check.NotStruck},
			{Outcome: check.Inconclusive + ": the database is locked"},
		},
		Compared: []check.Compared{
			{Name: "invoices", Records: 8, Once: true, Ignored: []string{"id"}},
			{Name: "effects", Records: 1},
		},
	}
	wantParts(t, result.String(), "1 of 4 planned trials", "never came", "the database is locked", "budget ran out",
		"8 records in invoices, exactly once (ignoring id)", "1 line of effects")
	if cases := result.Cases(); len(cases) != 2 {
		t.Errorf("only one trial and the verdict are test cases that passed, not %+v", cases)
	}
}

func TestAScriptFindsTheWorkingFolderFromItsOwn(t *testing.T) {
	working, elsewhere := t.TempDir(), t.TempDir()
	t.Chdir(working)
	if err := errors.Join(os.MkdirAll("bugs/old", 0o755), os.Symlink(elsewhere, "linked")); err != nil {
		t.Skip(err)
	}
	for path, want := range map[string]string{
		"bug.ksim": "", "bugs/old/bug.ksim": filepath.Join("..", ".."),
		"linked/bug.ksim": working, "../bug.ksim": working, filepath.Join(elsewhere, "bug.ksim"): working,
	} {
		var o check.Options
		if err := o.PlaceScript(path); err != nil || o.Dir != want {
			t.Errorf("for %s, the service runs in %q, not %q: %v", path, o.Dir, want, err)
		}
	}
}
