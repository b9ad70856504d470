package steps

import (
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/seed"
	"github.com/ksim/ksim/internal/steps/grammar"
)

func init() {
	define(Definition{
		Verb: "seed", Group: SetUp, Usage: "TOPIC (FILE [format=jsonl|text] | [key=K] value=V... | record=JSON...) [partition=N]",
		Summary: "Appends records on the leaders, without a client. A file is read where the step is written, never by the control endpoint.",
		Example: "seed orders value=a value=b",
		Parse:   parseSeed,
	})
}

func parseSeed(a *Args) Action {
	topic, records := a.Word("the topic"), a.seedRecords()
	return direct(func(_ *Context, c *core.Cluster) error { return c.Seed(topic, records) })
}

func (a *Args) seedRecords() (records []seed.Record) {
	if _, named := a.Lookup("file"); named || a.HasWord() {
		a.Failf("no file is read here; use ksim ctl seed, which sends the file's records, or give value= or record=")
	}
	key, hasKey := a.Lookup("key")
	for _, value := range a.All("value") {
		r := seed.Record{Value: append([]byte{}, value...)}
		if hasKey {
			r.Key = append([]byte{}, key...)
		}
		records = append(records, r)
	}
	for _, text := range a.All("record") {
		r, err := seed.ParseJSON(text)
		if err != nil {
			a.Failf("record %s: %w", grammar.Shorten(text), err)
		}
		records = append(records, r)
	}
	if partition := int32(a.Int("partition", -1, 0, math.MaxInt32)); partition >= 0 {
		for i := range records {
			records[i].Partition = &partition
		}
	}
	if len(records) == 0 {
		a.Failf("there are no records to seed")
	}
	return records
}

// inlineSeedFile replaces the file in a seed step's arguments with the records that it holds.
func inlineSeedFile(dir string, arguments []grammar.Token) ([]grammar.Token, error) {
	a := newArgs(arguments)
	topic, path := a.Word("the topic"), a.Text("file", "")
	if path == "" && a.HasWord() {
		path = a.Word("")
	}
	if path == "" {
		return arguments, nil
	}
	format := "text"
	if slices.Contains([]string{".jsonl", ".ndjson", ".json"}, strings.ToLower(filepath.Ext(path))) {
		format = "jsonl"
	}
	format = a.Choice("format", format, "jsonl", "text")
	inlined := []grammar.Token{grammar.Word(topic)}
	if partition, ok := a.Lookup("partition"); ok {
		inlined = append(inlined, grammar.Option("partition", partition))
	}
	if err := a.Finish(); err != nil {
		return nil, err
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	lines, err := seed.ReadLines(path, format == "jsonl")
	key := "value"
	if format == "jsonl" {
		key = "record"
	}
	for _, line := range lines {
		inlined = append(inlined, grammar.Token{Key: key, Value: line})
	}
	return inlined, err
}
