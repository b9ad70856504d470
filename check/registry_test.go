package check_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/ksim/ksim/check"
)

func TestATrialsRegistryHasTheSchemas(t *testing.T) {
	path := filepath.Join(t.TempDir(), "order.avsc")
	if err := os.WriteFile(path, []byte(`"string"`), 0o666); err != nil {
		t.Fatal(err)
	}
	s := check.Service{Inputs: orders, Schemas: map[string]string{"orders-value": path}}
	s.Func = func(context.Context, []string) error { return nil }
	s.Reset = func(ctx context.Context) error { // its error ends the check at once, and shows what it saw
		response, err := http.Get(check.RegistryURL(ctx) + "/subjects")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		subjects, err := io.ReadAll(response.Body)
		return errors.Join(errors.New(string(subjects)), err)
	}
	wantFailure(t, func(t testing.TB) { check.Run(t, s) }, `["orders-value"]`)
}
