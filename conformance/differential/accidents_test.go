//go:build differential

package differential

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// meetsAccident tells the malformed requests that ksim answers in its own way. ../protocol lists them.
func meetsAccident(request kmsg.Request) bool {
	switch req := request.(type) {
	case *kmsg.ProduceRequest:
		return slices.ContainsFunc(req.Topics, func(t kmsg.ProduceRequestTopic) bool {
			return slices.ContainsFunc(t.Partitions, func(p kmsg.ProduceRequestTopicPartition) bool { return p.Records == nil })
		})
	case *kmsg.FetchRequest:
		lacksID := func(t kmsg.FetchRequestTopic) bool { return t.TopicID == [16]byte{} }
		return req.Version >= 13 && req.MaxWaitMillis > 0 && slices.ContainsFunc(req.Topics, lacksID)
	case *kmsg.AlterConfigsRequest:
		return repeats(req.Resources, func(r kmsg.AlterConfigsRequestResource) []string { return []string{r.ResourceName} })
	case *kmsg.WriteTxnMarkersRequest:
		return slices.ContainsFunc(req.Markers, repeatsPartition)
	case *kmsg.IncrementalAlterConfigsRequest:
		unknown := func(c kmsg.IncrementalAlterConfigsRequestResourceConfig) bool {
			return c.Op > kmsg.IncrementalAlterConfigOpSubtract
		}
		return slices.ContainsFunc(req.Resources, func(r kmsg.IncrementalAlterConfigsRequestResource) bool {
			return len(r.Configs) > 1 && slices.ContainsFunc(r.Configs, unknown)
		})
	}
	return false
}

func repeatsPartition(m kmsg.WriteTxnMarkersRequestMarker) bool {
	return repeats(m.Topics, func(t kmsg.WriteTxnMarkersRequestMarkerTopic) (names [][2]any) {
		for _, index := range t.Partitions {
			names = append(names, [2]any{t.Topic, index})
		}
		return names
	})
}

func repeats[T any, K comparable](entries []T, names func(T) []K) bool {
	seen := map[K]bool{}
	for _, entry := range entries {
		for _, name := range names(entry) {
			if seen[name] {
				return true
			}
			seen[name] = true
		}
	}
	return false
}
