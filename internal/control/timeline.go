package control

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/timeline"
)

const liveTitle = "running cluster"

// Writing a response fails only if the client has gone, so those errors are dropped here.

func setPageHeaders(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "frame-ancestors 'none'") // the rest of the policy is in the page
}

func (e endpoint) livePage(w http.ResponseWriter, _ *http.Request) {
	setPageHeaders(w)
	_ = timeline.WriteLive(w)
}

func (e endpoint) savedPage(w http.ResponseWriter, _ *http.Request) {
	var snapshot *timeline.Snapshot
	if e.look(w, func(c *core.Cluster) { snapshot = timeline.Take(c, "cluster") }) {
		setPageHeaders(w)
		_ = timeline.Write(w, snapshot)
	}
}

// pageData answers 204 if the cluster is still at the version that the page has.
func (e endpoint) pageData(w http.ResponseWriter, r *http.Request) {
	var snapshot *timeline.Snapshot
	looked := e.look(w, func(c *core.Cluster) {
		if timeline.Version(c) != r.URL.Query().Get("have") {
			snapshot = timeline.Take(c, liveTitle)
		}
	})
	if snapshot != nil {
		w.Header().Set("Content-Type", "application/json")
		_ = snapshot.WriteJSON(w)
	} else if looked {
		w.WriteHeader(http.StatusNoContent)
	}
}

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
	if err := errors.Join(problems...); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var view core.ReplicaView
	var batches []*batch.Batch
	var err error
	if !e.look(w, func(c *core.Cluster) { view, batches, err = replicaOrLeader(c, topic, index, broker) }) {
		return
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	writeJSON(w, struct {
		core.ReplicaView
		Records []timeline.Record `json:"records"`
	}{view, timeline.Browse(batches, max(offset, view.LogStart))})
}

func replicaOrLeader(c *core.Cluster, topic string, index, broker int32) (core.ReplicaView, []*batch.Batch, error) {
	p, err := c.Partition(topic, index)
	if broker = cmp.Or(broker, p.Leader); err == nil && broker < 0 {
		err = fmt.Errorf("%s/%d has no leader; name a replica with broker=ID", topic, index)
	}
	if err != nil {
		return core.ReplicaView{}, nil, err
	}
	return c.Replica(topic, index, broker)
}
