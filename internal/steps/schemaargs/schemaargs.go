// Package schemaargs reads the arguments by which steps register a schema, or choose one to encode with.
package schemaargs

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ksim/ksim/internal/serde"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/textfile"
)

// EncodingUsage is the options that Encoding takes.
const EncodingUsage = "[value-schema=SUBJECT[@V] [message=NAME]] [key-schema=SUBJECT[@V]]"

// TakeEncoding takes those options as they are, to pass them on.
func TakeEncoding(a *grammar.Args) (options []grammar.Token) {
	for _, key := range []string{"value-schema", "message", "key-schema"} {
		if value, given := a.Lookup(key); given {
			options = append(options, grammar.Option(key, value))
		}
	}
	return options
}

// Encoding takes the options of EncodingUsage.
func Encoding(a *grammar.Args) serde.Encoding {
	choice := func(key string) *serde.Choice {
		text := a.Filled(key)
		if text == "" {
			return nil
		}
		subject, version := splitVersion(text)
		return &serde.Choice{Subject: subject, Version: version}
	}
	e := serde.Encoding{Key: choice("key-schema"), Value: choice("value-schema")}
	if message := a.Filled("message"); e.Value != nil {
		e.Value.Message = message
	} else if message != "" {
		a.Failf("message names one of a Protobuf schema; give value-schema=SUBJECT too")
	}
	return e
}

// splitVersion reads SUBJECT[@VERSION], and returns 0 for the latest. An @ that no version follows is part of the name.
func splitVersion(text string) (subject string, version int32) {
	at := strings.LastIndexByte(text, '@')
	n, err := strconv.ParseUint(text[at+1:], 10, 31)
	if at < 1 || (err != nil || n == 0) && !strings.EqualFold(text[at+1:], "latest") {
		return text, 0
	}
	return text[:at], int32(n)
}

var formats = []string{"avro", "protobuf", "json"}

// Registration takes the arguments of a schema step whose file, if it had one, is inlined.
func Registration(a *grammar.Args) serde.Registration {
	r := serde.Registration{
		Subject: a.Word("the subject"), Normalize: a.Flag("normalize"), Compatibility: a.Filled("compatibility"),
		Text: a.Filled("text"), Format: strings.ToUpper(a.Choice("type", "avro", formats...)),
	}
	if _, named := a.Lookup("file"); named && r.Text == "" || a.HasWord() {
		a.Failf("no file is read here; use ksim ctl schema, which sends the file's text, or give text=")
	}
	r.Compatibility = strings.ReplaceAll(r.Compatibility, "-", "_")
	for _, text := range a.All("ref") {
		name, target, named := strings.Cut(text, "=")
		subject, version := splitVersion(target)
		if !named {
			subject, version = splitVersion(name)
			name = subject
		}
		if version == 0 {
			version = -1
		}
		r.References = append(r.References, serde.Reference{Name: name, Subject: subject, Version: version})
	}
	if r.Text == "" && (r.Compatibility == "" || r.Normalize || r.References != nil) && len(a.Options()) == 0 {
		a.Failf("the schema is missing; give a file or text=")
	}
	return r
}

// InlineFile adds to a schema step's arguments the text of its file, and its type unless that is given. Beside a text,
// the file's name only labels messages.
func InlineFile(dir string, arguments []grammar.Token) ([]grammar.Token, error) {
	at, words := -1, 0
	for i, t := range arguments {
		if t.Key == "" && !strings.EqualFold(t.Value, "normalize") {
			words++
		}
		if at < 0 && (words == 2 || strings.EqualFold(t.Key, "file")) {
			at = i
		}
	}
	if at < 0 || arguments[at].Key != "" && slices.ContainsFunc(arguments, isText) {
		return arguments, nil
	}
	path := arguments[at].Value
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	text, err := textfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if strings.TrimSpace(text) == "" {
		return nil, fmt.Errorf("%s is empty", path)
	}
	if err := textfile.CheckLine(text); err != nil {
		return nil, fmt.Errorf("%s is not UTF-8 text; save it as UTF-8", path)
	}
	inlined := slices.Replace(slices.Clone(arguments), at, at+1, grammar.Option("file", arguments[at].Value))
	if !slices.ContainsFunc(inlined, func(t grammar.Token) bool { return strings.EqualFold(t.Key, "type") }) {
		format := formatOf(path, text)
		if format == "" {
			return nil, fmt.Errorf("the name of %s does not tell its format; end it in .avsc, .proto or .json, or "+
				"add type=avro, type=protobuf or type=json to a schema step", path)
		}
		inlined = append(inlined, grammar.Option("type", format))
	}
	return append(inlined, grammar.Option("text", text)), nil
}

func isText(t grammar.Token) bool { return strings.EqualFold(t.Key, "text") }

// WithoutInlined leaves out what InlineFile has read.
func WithoutInlined(arguments []grammar.Token) []grammar.Token {
	if !slices.ContainsFunc(arguments, func(t grammar.Token) bool { return t.Key == "file" }) {
		return arguments
	}
	return slices.DeleteFunc(slices.Clone(arguments), isText)
}

// formatOf looks into a .json file, since many keep Avro in one. JSON Schema has none of Avro's named types.
func formatOf(path, text string) string {
	extension := strings.ToLower(filepath.Ext(path))
	var top struct{ Type string }
	if extension == ".json" && json.Unmarshal([]byte(text), &top) == nil &&
		slices.Contains([]string{"record", "enum", "fixed"}, top.Type) {
		return "avro"
	}
	return map[string]string{".avsc": "avro", ".avro": "avro", ".proto": "protobuf", ".json": "json"}[extension]
}
