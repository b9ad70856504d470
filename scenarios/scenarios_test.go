package scenarios_test

import (
	"testing"

	"github.com/ksim/ksim/scenarios"
)

func TestExamples(t *testing.T) { scenarios.Run(t, "examples/*.ksim") }
