package core_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/core"
)

func TestASettingForAMissingBrokerIsRefused(t *testing.T) {
	_, err := core.New(core.Options{Brokers: 3, Settings: settings("9:broker.rack=a")})
	if err == nil || !strings.Contains(err.Error(), "9:broker.rack is for broker 9, but the last broker is 3") {
		t.Fatalf("got %v", err)
	}
}

func TestAHugeDescribeConfigsIsRefused(t *testing.T) {
	l := newLab(t)
	c := l.dial(1)
	self := []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: "1", ConfigNames: []string{"node.id"}}}
	c.send(&kmsg.DescribeConfigsRequest{Version: 4, Resources: slices.Repeat(self, 30_000)})
	l.equal("closed", c.closed, true)
}
