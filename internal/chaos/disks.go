package chaos

import "fmt"

// skews pass Kafka's default limits: an hour for a timestamp in the future, and a week of retention.
var skews = []string{"-2h", "2h", "-8d", "8d"}

// corruptDepths is how many of a log's last batches can be drawn.
const corruptDepths = 3

func spellSkew(_ *Scene, ids []int32, variant int) (string, bool) {
	return words(ids, " ") + " " + skews[variant%len(skews)], true
}

// Logs is what aiming needs to know of replicas' logs.
type Logs interface {
	// Batch finds the last offset of a batch with records on a broker, which has depth batches behind it.
	Batch(topic string, partition int, broker int32, depth int) (offset int64, found bool)
}

// spellCorrupt spares the leader, so that it takes a further fault to do harm.
func spellCorrupt(s *Scene, ids []int32, variant int) (string, bool) {
	if s.Topic == "" || ids[0] == s.Leader {
		return "", false
	}
	offset, found := s.Logs.Batch(s.Topic, s.Partition, ids[0], variant%corruptDepths)
	return fmt.Sprintf("%s/%d %d broker=%d", s.Topic, s.Partition, offset, ids[0]), found
}
