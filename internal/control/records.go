package control

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/serde"
	"github.com/ksim/ksim/internal/timeline"
)

func (e endpoint) records(w http.ResponseWriter, r *http.Request) {
	var problems []error
	number := func(name string, bits int) int64 {
		text := cmp.Or(r.URL.Query().Get(name), "0")
		n, err := strconv.ParseUint(text, 10, bits)
		if err != nil {
			problems = append(problems, fmt.Errorf("%s takes a number from 0 on, not %.50q", name, text))
		}
		return int64(n)
	}
	topic, index, broker, offset := r.URL.Query().Get("topic"), int32(number("partition", 31)), int32(number("broker", 31)), number("offset", 63)
	if r.URL.Query().Get("broker") == "" {
		broker = metadata.NoBroker
	}
	if err := errors.Join(problems...); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var view core.ReplicaView
	var batches []*batch.Batch
	var codec serde.Codec
	var err error
	if !e.look(w, func(c *core.Cluster) {
		codec = c.Codec()
		view, batches, err = replicaOrLeader(c, topic, index, broker)
	}) {
		return
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	writeJSON(w, struct {
		core.ReplicaView
		Records []timeline.Record `json:"records"`
	}{view, timeline.Browse(codec, topic, batches, max(offset, view.LogStart))})
}

func replicaOrLeader(c *core.Cluster, topic string, index, broker int32) (core.ReplicaView, []*batch.Batch, error) {
	p, err := c.Partition(topic, index)
	if broker == metadata.NoBroker || broker == 0 && c.CheckBrokers(0) != nil {
		broker = p.Leader
	}
	if err == nil && broker < 0 {
		err = fmt.Errorf("%s/%d has no leader; name a replica with broker=ID", topic, index)
	}
	if err != nil {
		return core.ReplicaView{}, nil, err
	}
	return c.Replica(topic, index, broker)
}
