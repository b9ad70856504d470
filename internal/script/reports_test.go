package script_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/script"
)

// reports returns the result in each form that users get.
func reports(t *testing.T, r script.Result) []string {
	t.Helper()
	var junit strings.Builder
	asJSON, err := json.Marshal(r)
	if err != nil || script.WriteJUnit(&junit, []script.Result{r}) != nil {
		t.Fatal("the result cannot be written")
	}
	return []string{r.Output + r.String(), string(asJSON), junit.String()}
}

func TestSecretsOfProgramsAreInNoReport(t *testing.T) {
	r := run(t, `exec DB_PASSWORD=hunter2 PROGRAM echo --api-key=hunter3 "a --token hunter4 b" hunter4 hunte`+"\nexec API_TOKEN=hunter5 PROGRAM hunter2x --password hunter6")
	want(t, r, script.Failed, 2)
	for _, report := range reports(t, r) {
		report = strings.NewReplacer(" hunter4 hunte", "", " hunter2x ", "").Replace(report) // as words of a step, nothing names them as secrets
		if strings.Contains(report, "hunter") || !strings.Contains(report, "cannot [hidden]x") || !strings.Contains(report, "API_TOKEN=[hidden]") {
			t.Error(report)
		}
	}
	if r := run(t, "exec DB_PASSWORD='a hunter2' ./app"); r.Verdict != script.Invalid || strings.Contains(r.String(), "hunter2") {
		t.Error(r)
	}
}

func TestNoticesAreInEachReportWithAndWithoutPrograms(t *testing.T) {
	const text = `cluster num.io.threads=4
topic t flush.ms=1 replicas=1
set background.threads=11
set background.threads=12
produce t
powerloss 1
`
	for _, r := range []script.Result{run(t, text), run(t, text+"exec PROGRAM echo")} {
		want(t, r, script.Passed, 0)
		if len(r.Notices) != 3 {
			t.Errorf("the notices are %q", r.Notices)
		}
		for _, report := range reports(t, r) {
			for _, notice := range []string{"notice: these settings have no effect in ksim: num.io.threads", "ksim: background.threads", "has ignored the flush.ms"} {
				if !strings.Contains(report, notice) {
					t.Errorf("%q is not in:\n%s", notice, report)
				}
			}
		}
	}
}
