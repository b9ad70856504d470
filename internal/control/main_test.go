package control_test

import (
	"testing"

	"github.com/ksim/ksim/internal/testseed"
)

func TestMain(m *testing.M) {
	testseed.Fix()
	m.Run()
}
