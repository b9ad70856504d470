package broker_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/broker"
)

func TestRandomSeedDecidesTheTopicIDs(t *testing.T) {
	topicID := func(seed uint64) [16]byte {
		c := broker.Start(t, broker.RandomSeed(seed), broker.Topic("orders"))
		return dialRaw(t, c.Addrs()[0]).roundTrip(metadataRequest()).(*kmsg.MetadataResponse).Topics[0].TopicID
	}
	if first, again, other := topicID(7), topicID(7), topicID(8); first != again || first == other {
		t.Errorf("the seeds 7, 7 and 8 give %x, %x and %x", first, again, other)
	}
}

func TestResetForgetsChangedSettings(t *testing.T) {
	c := orders(t, "min.insync.replicas=1")
	c.SetTopic("orders", "min.insync.replicas=3")
	c.Reset()
	c.Stop(3)
	equal(t, "error", dialRaw(t, c.Addrs()[0]).produce(-1, "a"), 0)
}
