package service

import (
	"strings"

	"github.com/ksim/ksim/internal/outputs"
)

// novelty counts the outputs that are progress where there are no wants to go by. A heartbeat is none, or a
// service that writes one would never be done.
type novelty struct {
	count int64
	// alike counts the records of a topic that have the same words of the inputs.
	alike map[[2]string]int
	// prompted says that some record has had such a word.
	prompted bool
}

func (n *novelty) add(r outputs.Record, inputs *outputs.Inputs, fed int) {
	const fanOut = 4
	shared := inputs.Shared(r)
	id := [2]string{r.Topic, strings.Join(shared, " ")}
	n.alike[id]++
	n.prompted = n.prompted || len(shared) > 0
	if len(shared) > 0 && n.alike[id] <= fanOut || !n.prompted && n.alike[id] <= fanOut*fed {
		n.count++
	}
}
