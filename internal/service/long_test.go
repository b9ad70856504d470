//go:build long

package service_test

import (
	"testing"

	"github.com/ksim/ksim/internal/service"
	"github.com/ksim/ksim/internal/service/testdata/billing"
)

// These verdicts come when the patience is over.
func TestLongAServiceThatNeverGetsDoneIsFound(t *testing.T) {
	sideBySide(t, map[string]story{
		"a hang": {
			style: billing.HangsOnError, patience: "4s", faults: refused + "check-service", kind: service.Stuck,
			told: []string{"never finishes", "TOPIC_AUTHORIZATION_FAILED"},
		},
		"a commit that is one short": {
			style: billing.CommitsOneShort, patience: "4s", faults: "check-service", kind: service.Uncommitted,
			told: []string{"offset 2 on orders/0", "add 1"},
		},
	}, func(t *testing.T, s story) { s.tell(t) })
}
