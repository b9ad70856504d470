//go:build long

package check_test

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/ksim/ksim/check"
	"github.com/ksim/ksim/internal/service/testdata/billing"
)

func TestLongBillingLosesNothing(t *testing.T) {
	t.Parallel()
	check.Run(t, check.Service{
		Func: func(ctx context.Context, addrs []string) error {
			return billing.AtLeastOnce.Run(ctx, addrs, check.Dir(ctx))
		},
		Effects: func(ctx context.Context) ([]string, error) { return billing.Ledger(check.Dir(ctx)) },
		Inputs:  map[string]string{"orders": "testdata/orders.txt"},
		Topics:  []string{"orders:2"},
	})
}

func TestLongAFailureComesWithItsReplay(t *testing.T) {
	t.Parallel()
	s := service(billing.DropsErrors)
	s.Out = filepath.Join(t.TempDir(), "bug.ksim")
	wantFailure(t, func(t testing.TB) { check.Run(t, s) }, "loses data", "drops the error", s.Out)
	wantFailure(t, func(t testing.TB) { check.Replay(t, s.Out, s) }, "loses data")
	check.Replay(t, s.Out, service(billing.AtLeastOnce))
}
