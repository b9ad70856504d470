package core_test

import (
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/core"
)

func TestASettingForAMissingBrokerIsRefused(t *testing.T) {
	_, err := core.New(core.Options{Brokers: 3, Settings: settings("9:broker.rack=a")})
	if err == nil || !strings.Contains(err.Error(), "9:broker.rack is for broker 9, but the last broker is 3") {
		t.Fatalf("got %v", err)
	}
}
