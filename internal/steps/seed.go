package steps

import (
	"math"
	"path/filepath"
	"strings"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/seed"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/schemaargs"
)

const seedUsage = "TOPIC (FILE [format=json|jsonl|csv|console|text] [print=FIELDS] [separator=S] | " +
	"[key=K] value=V... | record=JSON...) [partition=N] " + schemaargs.EncodingUsage

func init() {
	define(Definition{
		Verb: "seed", Group: SetUp, Usage: seedUsage,
		Summary: "Appends records on the leaders, without a client. A file is read where the step is written, never by the control endpoint. " +
			"With a schema, its JSON is [encoded](registry.md#records) for the registry's deserializers.",
		Example: "seed orders value=a value=b",
		Parse:   parseSeed,
	})
}

func parseSeed(a *Args) Action {
	topic, encoding, records := a.Word("the topic"), schemaargs.Encoding(&a.Args), a.seedRecords()
	misread := len(records) > 0 && seed.LooksDumped(records[0])
	return direct(func(ctx *Context, c *core.Cluster) error {
		if misread {
			ctx.printLater("each line is stored as a value, but they look like a dump; format=json reads its records\n")
		}
		encoded, err := seed.Encode(records, encoding, c.Codec())
		if err != nil {
			return err
		}
		return c.Seed(topic, encoded)
	})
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
	format := seed.Format{Name: a.Choice("format", "", seed.Formats...), Separator: a.Filled("separator")}
	if printed := a.Filled("print"); printed != "" {
		format.Print = strings.Split(strings.ToLower(printed), ",")
	}
	inlined := []grammar.Token{grammar.Word(topic)}
	if partition, ok := a.Lookup("partition"); ok {
		inlined = append(inlined, grammar.Option("partition", partition))
	}
	inlined = append(inlined, schemaargs.TakeEncoding(&a.Args)...)
	if err := a.Finish(); err != nil {
		return nil, err
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	file, err := seed.ReadFile(path, format)
	key := "value"
	if file.JSON {
		key = "record"
	}
	for _, line := range file.Lines {
		inlined = append(inlined, grammar.Token{Key: key, Value: line})
	}
	return inlined, err
}
