package timeline

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/trace"
)

// act is JSON that the page reads. page/types.js describes its fields.
type act struct {
	stamp
	Kind        trace.Verb `json:"kind"`
	Broker      int32      `json:"broker"`
	Client      string     `json:"client,omitempty"`
	Group       string     `json:"group,omitempty"`
	Member      string     `json:"member,omitempty"`
	Instance    string     `json:"instance,omitempty"`
	Transaction string     `json:"transaction,omitempty"`
	Topic       string     `json:"topic,omitempty"`
	Index       int32      `json:"index,omitempty"`
	Offset      int64      `json:"offset"`
	End         int64      `json:"end"`
	Epoch       int32      `json:"epoch,omitempty"`
	Producer    int64      `json:"producer,omitempty"`
	Count       int16      `json:"count,omitempty"`
	Refusal     string     `json:"refusal,omitempty"`
	Note        string     `json:"note,omitempty"`
	Assigned    []string   `json:"assigned,omitempty"`
	Ranges      [][2]int64 `json:"ranges,omitempty"`
}

func (r *run) addActs(acts []trace.Act) {
	r.Acts = make([]act, len(acts))
	origins := map[any]string{}
	for i, a := range acts {
		if a.Origin != nil && origins[a.Origin] == "" {
			origins[a.Origin] = strconv.Itoa(len(origins))
		}
		shown := act{
			stamp: stampOf(a.Stamp), Kind: a.Verb, Broker: a.Broker, Client: a.Client, Group: a.Group,
			Member: cmp.Or(origins[a.Origin], a.Member), Instance: a.Instance, Transaction: a.Transaction,
			Topic: a.Topic, Index: a.Index, Offset: a.Offset, End: a.End, Epoch: a.Epoch, Producer: a.Producer,
			Count: a.Count, Note: a.Note, Ranges: a.Ranges,
		}
		if a.Code != code.None {
			shown.Refusal = code.Name(a.Code)
		}
		for _, p := range a.Assigned {
			shown.Assigned = append(shown.Assigned, fmt.Sprintf("%s/%d", p.Topic, p.Index))
		}
		r.Acts[i] = shown
	}
}
