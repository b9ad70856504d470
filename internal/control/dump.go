package control

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/ksim/ksim/internal/dump"
	"github.com/ksim/ksim/internal/seed"
)

const (
	noticeHeader = "Ksim-Notice"
	jsonLines    = "application/x-ndjson"
)

// DumpFailure is the last line of a dump that fails once its status has been sent.
type DumpFailure struct {
	Error string `json:"error"`
}

func (e endpoint) dump(w http.ResponseWriter, r *http.Request) {
	query, err := dump.ParseQuery(r.URL.Query())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	out := &dumpResponse{w: w}
	err = dump.Run(r.Context(), e.host, query, out)
	switch _, missing := errors.AsType[dump.MissingError](err); {
	case err == nil:
	case out.lines != nil:
		_ = out.lines.Encode(DumpFailure{err.Error()}) // it fails only if the client has gone
	case missing:
		http.Error(w, err.Error(), http.StatusNotFound)
	default:
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	}
}

// dumpResponse implements dump.Output.
type dumpResponse struct {
	w     http.ResponseWriter
	lines *json.Encoder
}

func (d *dumpResponse) Begin(notice string) {
	d.w.Header().Set("Content-Type", jsonLines)
	d.w.Header().Set("Cache-Control", "no-store")
	if notice != "" {
		d.w.Header().Set(noticeHeader, notice)
	}
	d.lines = json.NewEncoder(d.w)
	d.lines.SetEscapeHTML(false)
}

func (d *dumpResponse) Write(line seed.Line) error { return d.lines.Encode(line) }

func (d *dumpResponse) Flush() error { return http.NewResponseController(d.w).Flush() }

// Dump prints the records that a query asks of the cluster at address, each as soon as it arrives.
func Dump(ctx context.Context, address string, query url.Values, out io.Writer, notice func(string)) error {
	response, err := call(ctx, http.MethodGet, address, "dump", query, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(response.Body) // as much of it as came
		return errors.New(string(bytes.TrimSpace(reason)))
	}
	if response.Header.Get("Content-Type") != jsonLines {
		return fmt.Errorf("%s did not answer as ksim does", response.Request.URL.Host)
	}
	if text := response.Header.Get(noticeHeader); text != "" {
		notice(text)
	}
	return copyLines(bufio.NewWriter(out), bufio.NewReaderSize(response.Body, 64<<10))
}

// copyLines passes on only whole records.
func copyLines(out *bufio.Writer, in *bufio.Reader) error {
	for {
		line, err := in.ReadBytes('\n')
		var failure DumpFailure
		switch {
		case errors.Is(err, io.EOF):
			return out.Flush()
		case err != nil:
			return errors.Join(fmt.Errorf("the dump was cut short, as when the cluster ends: %w", err), out.Flush())
		case bytes.HasPrefix(line, []byte(`{"error":`)) && json.Unmarshal(line, &failure) == nil:
			return errors.Join(errors.New(failure.Error), out.Flush())
		}
		if _, err = out.Write(line); err == nil && in.Buffered() == 0 {
			err = out.Flush()
		}
		if err != nil {
			return err
		}
	}
}
