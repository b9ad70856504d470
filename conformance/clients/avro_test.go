//go:build clients

package clients

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/schema"
)

var avroPairs = flag.Int("avro-pairs", 1000, "how many generated pairs of schemas to compare with Apache Avro")

type avroOpinion struct {
	Reader, Writer struct{ Text, Refusal string }
	Compatible     bool
	Hex, JSON      string // a record of the writer's
}

func TestAvroAgreesWithApacheAvro(t *testing.T) {
	t.Parallel()
	judge := startJVM(t, "AvroJudge")
	counts := map[string]int{}
	for seed := range uint64(*avroPairs) {
		readerText, _ := generateAvro(seed, 1)
		writerText, recursive := generateAvro(seed, 2)
		var java avroOpinion
		if err := json.Unmarshal([]byte(judge.ask(t, fmt.Sprint(readerText, "\t", writerText, "\t", !recursive))), &java); err != nil {
			t.Fatal(err)
		}
		reader := parseAsJava(t, readerText, java.Reader.Text, java.Reader.Refusal)
		writer := parseAsJava(t, writerText, java.Writer.Text, java.Writer.Refusal)
		if reader == nil || writer == nil {
			counts["invalid"]++
		} else if problems := schema.Incompatibilities(reader, writer); java.Compatible != (problems == nil) {
			t.Errorf("reader %s\nwriter %s\nJava says %v, and ksim %q", readerText, writerText, java.Compatible, problems)
		} else if java.Compatible && reader.Text() == writer.Text() {
			counts["equal"]++
		} else {
			counts[map[bool]string{true: "compatible", false: "incompatible"}[java.Compatible]]++
		}
		if writer != nil && !recursive {
			counts["records"]++
			convertAsJava(t, writer, java)
		}
		if t.Failed() {
			t.Fatalf("at pair %d", seed)
		}
	}
	t.Log(counts)
	for _, kind := range []string{"invalid", "compatible", "incompatible", "records"} {
		if counts[kind] < *avroPairs/20 {
			t.Errorf("too few cases are %s: %v", kind, counts)
		}
	}
}

func parseAsJava(t *testing.T, text, printed, refusal string) *schema.Schema {
	s, err := schema.Parse(schema.Avro, text, nil)
	if (err != nil) != (refusal != "") {
		t.Errorf("%s\nJava refuses it with %q, and ksim with %v", text, refusal, err)
	} else if err == nil && s.Text() != printed {
		t.Errorf("%s\nJava prints\n%s\nand ksim\n%s", text, printed, s.Text())
	}
	return s
}

func convertAsJava(t *testing.T, s *schema.Schema, java avroOpinion) {
	// Java writes no JSON at all for a record that holds no value.
	payload, err := s.Encode([]byte(java.JSON), "")
	if java.JSON != "" && (err != nil || hex.EncodeToString(payload) != java.Hex) {
		t.Errorf("%s\nJava encodes %s as %s, and ksim as %x, %v", s.Text(), java.JSON, java.Hex, payload, err)
	}
	javas, _ := hex.DecodeString(java.Hex)
	decoded, decodeErr := s.Decode(javas)
	again, err := s.Encode(decoded, "")
	// Decoding sorts maps.
	if err != nil || len(again) != len(javas) || !strings.Contains(s.Text(), `"map"`) && !bytes.Equal(again, javas) {
		t.Errorf("%s\n%s is decoded as %s, %v, and encoded as %x, %v", s.Text(), java.Hex, decoded, decodeErr, again, err)
	}
}

// avroGenerator makes two versions of one schema. Each choice follows from the seed and its place in the schema, and
// now and then a version has a choice of its own.
type avroGenerator struct {
	version   *rand.Rand
	defined   []string
	recursive bool
}

func generateAvro(seed, version uint64) (text string, recursive bool) {
	g := avroGenerator{version: rand.New(rand.NewPCG(seed, version))}
	text, _ = g.record(rand.New(rand.NewPCG(seed, 0)), 3)
	return text, g.recursive
}

func (g *avroGenerator) choose(place *rand.Rand, n int) int {
	if shared := place.IntN(n); g.version.IntN(25) > 0 {
		return shared
	}
	return g.version.IntN(n)
}

func (g *avroGenerator) pick(place *rand.Rand, texts ...string) string {
	return texts[g.choose(place, len(texts))]
}

func inner(place *rand.Rand) *rand.Rand { return rand.New(rand.NewPCG(place.Uint64(), 0)) }

// typ returns a type, and a default that suits it.
func (g *avroGenerator) typ(place *rand.Rand, depth int) (text, fallback string) {
	switch kind := g.choose(place, 14); {
	case kind < 2 && depth > 0:
		return g.record(place, depth-1)
	case kind < 5 && depth > 0:
		return g.union(place, depth-1)
	case kind < 7 && depth > 0:
		element, _ := g.typ(inner(place), depth-1)
		if kind == 5 {
			return `{"items":` + element + `,"type":"array"}`, "[]"
		}
		return `{"type":"map","z":[1],"values":` + element + `}`, "{}"
	case kind == 7:
		symbols := g.pick(place, `["A"]`, `["A","B"]`, `["B","A","C"]`, `["A","C"]`)
		return g.named(place, "enum", `"symbols":`+symbols+g.pick(place, "", `,"default":"A"`)), `"A"`
	case kind == 8:
		return g.named(place, "fixed", `"size":`+g.pick(place, "1", "1", "2")), `"a"`
	case kind == 9 && len(g.defined) > 0:
		g.recursive = true // or it may be
		return fmt.Sprintf(`["null",%q]`, g.defined[g.choose(place, len(g.defined))]), "null"
	}
	primitives := [][2]string{
		{`"null"`, "null"}, {`"boolean"`, "true"}, {`"int"`, "1"}, {`"long"`, "5000000000"}, {`"float"`, "1.5"},
		{`"double"`, "2"}, {`"bytes"`, `"\u00ff"`}, {`{"type":"string"}`, `"\n"`},
		{`{"logicalType":"date","type":"int","doc":"a day"}`, "0"},
	}
	primitive := primitives[g.choose(place, len(primitives))]
	return primitive[0], primitive[1]
}

func (g *avroGenerator) union(place *rand.Rand, depth int) (text, fallback string) {
	var branches []string
	for range 1 + g.choose(place, 3) {
		branch, suited := g.typ(inner(place), depth)
		// Most unions that would be invalid are mended, and some are left.
		repeats := branch[0] == '[' || strings.Contains(strings.Join(branches, ""), branch[:min(len(branch), 12)])
		if repeats && g.version.IntN(20) > 0 && !strings.Contains(branch, `"name"`) {
			continue
		}
		if branches = append(branches, branch); fallback == "" || g.choose(place, 4) == 0 {
			fallback = suited
		}
	}
	if branches == nil {
		return `["null"]`, "null"
	}
	return "[" + strings.Join(branches, ",") + "]", fallback
}

func (g *avroGenerator) named(place *rand.Rand, kind, body string) string {
	number := place.IntN(1000)
	name := fmt.Sprint(g.pick(place, "N", "N", "Old"), number)
	space := g.pick(place, "a", "a", "a.b", "")
	head := fmt.Sprintf(`"name":%q,"namespace":%q`, name, space)
	if space != "" {
		g.defined = append(g.defined, space+"."+name)
		head = g.pick(place, head, fmt.Sprintf(`"name":"%s.%s"`, space, name))
	} else {
		head = g.pick(place, head, fmt.Sprintf(`"name":%q`, name))
	}
	aliases := g.pick(place, "", fmt.Sprintf(`"aliases":["Old%d"],`, number), fmt.Sprintf(`"aliases":["a.Old%d","a.b.N%[1]d"],`, number))
	return fmt.Sprintf(`{%s%s,"type":%q,%s%s}`, aliases, head, kind, body, g.pick(place, "", `,"doc":"é","p":{"b":1,"a":null}`))
}

func (g *avroGenerator) record(place *rand.Rand, depth int) (text, fallback string) {
	text = g.named(place, "record", `"fields":[FIELDS]`)
	var fields, defaults []string
	for i := range 4 {
		own := inner(place)
		if g.choose(own, 3) == 0 {
			continue
		}
		name := fmt.Sprint(g.pick(own, "f", "f", "g"), i)
		typ, suited := g.typ(inner(own), depth)
		defaults = append(defaults, fmt.Sprintf("%q:%s", name, suited))
		if g.version.IntN(200) == 0 {
			suited = g.pick(own, "null", `"x"`, "1", "1.5", "[]", "{}")
		}
		extras := g.pick(own, "", `,"default":`+suited) +
			g.pick(own, "", "", fmt.Sprintf(`,"aliases":["g%d"]`, i), `,"order":"descending","doc":"d"`, `,"aliases":["h","f0"]`)
		fields = append(fields, fmt.Sprintf(`{"name":%q,"type":%s%s}`, name, typ, extras))
	}
	return strings.Replace(text, "FIELDS", strings.Join(fields, ","), 1), "{" + strings.Join(defaults, ",") + "}"
}
