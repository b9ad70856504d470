package control_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ksim/ksim/internal/control"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/inspect"
	"github.com/ksim/ksim/internal/textfile"
)

type endpoint struct {
	http.Handler
	t *testing.T
}

func newEndpoint(t *testing.T) endpoint {
	host, err := steps.NewOffline(core.Options{Brokers: 3, Start: time.Now()})
	if err != nil {
		t.Fatal(err)
	}
	return endpoint{control.Handler(&steps.Runner{Host: host}, "ksim"), t}
}

func (e endpoint) serve(r *http.Request, wantStatus int, wantBody string) string {
	e.t.Helper()
	w := httptest.NewRecorder()
	e.ServeHTTP(w, r)
	if w.Code != wantStatus || !strings.Contains(w.Body.String(), wantBody) {
		e.t.Errorf("%s %s with Host %q and %v gives %d %q; want %d and %q", r.Method, r.URL.Path, r.Host, r.Header, w.Code, w.Body, wantStatus, wantBody)
	}
	return w.Body.String()
}

func (e endpoint) post(lines string, wantStatus int, wantBody string) {
	e.t.Helper()
	e.serve(httptest.NewRequest(http.MethodPost, "http://localhost/steps", strings.NewReader(lines)), wantStatus, wantBody)
}

func TestStepsTakeEffectAndShowInTheStatus(t *testing.T) {
	e := newEndpoint(t)
	e.post("\ufefftopic orders\r\nkill leader:orders/0\r\nsettle\r\nstatus", http.StatusOK, "down, fenced")
	var status inspect.Status
	if err := json.Unmarshal([]byte(e.serve(httptest.NewRequest(http.MethodGet, "http://127.0.0.1:1/status", nil), http.StatusOK, `"leader": 2`)), &status); err != nil {
		t.Fatal(err)
	}
	if status.Brokers[0].State != "down" || status.SkippedMillis != 29_000 {
		t.Errorf("the status is %+v", status)
	}
}

func TestErrorsGiveTheLineAndTheReason(t *testing.T) {
	e := newEndpoint(t)
	e.post("heal\n\nkill 7", http.StatusUnprocessableEntity, "line 3: kill 7: there is no broker 7")
	e.post("expect broker 1 state=down", http.StatusExpectationFailed, "actual state=running")
	huge := httptest.NewRequest(http.MethodPost, "http://localhost/steps", nil)
	huge.ContentLength = textfile.MaxBytes + 1
	e.serve(huge, http.StatusRequestEntityTooLarge, "limit of 64 MiB")
}

func TestUnknownFormatIsRefused(t *testing.T) {
	request := httptest.NewRequest(http.MethodPost, "http://localhost/steps?format=xml", strings.NewReader("status"))
	newEndpoint(t).serve(request, http.StatusBadRequest, "text or json")
}

func TestClusterThatDoesNotSettleIsAFailedExpectation(t *testing.T) {
	newEndpoint(t).post("produce orders rate=1 background\nsettle", http.StatusExpectationFailed, "still changing")
}

func TestBodyWithABadOrLocalStepIsRefusedWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "records.txt")
	if err := os.WriteFile(path, []byte("a\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	e := newEndpoint(t)
	e.post("topic orders", http.StatusOK, "")
	for _, line := range []string{"kil 2", "exec true", "EXEC true", "cluster brokers=1", "seed orders " + path, "seed orders file=" + path} {
		e.post("kill 1\n"+line, http.StatusBadRequest, "line 2")
	}
	e.post("expect broker 1 state=running\nexpect partition orders/0 records=0", http.StatusOK, "")
}

func TestForeignHostsAndOriginsAreRefused(t *testing.T) {
	e := newEndpoint(t)
	for _, test := range []struct {
		host, origin string
		want         int
	}{
		{"localhost:9091", "", http.StatusOK},
		{"LOCALHOST", "http://localhost:3000", http.StatusOK},
		{"[::1]:9091", "http://127.0.0.1:9091", http.StatusOK},
		{"ksim:9091", "", http.StatusOK},
		{"site.example", "", http.StatusForbidden},
		{"localhost.site.example", "", http.StatusForbidden},
		{"", "", http.StatusForbidden},
		{"localhost", "http://site.example", http.StatusForbidden},
		{"localhost", "http://localhost@site.example", http.StatusForbidden},
		{"localhost", "null", http.StatusForbidden},
	} {
		for _, r := range []*http.Request{httptest.NewRequest(http.MethodGet, "/status", nil), httptest.NewRequest(http.MethodPost, "/steps", strings.NewReader("heal"))} {
			if r.Host = test.host; test.origin != "" {
				r.Header.Set("Origin", test.origin)
			}
			e.serve(r, test.want, "")
		}
	}
}
