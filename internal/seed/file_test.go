package seed_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/seed"
)

// read gives each record on a line, as KEY VALUE [HEADER=VALUE]... [pPARTITION] [@TIMESTAMP] [dumped].
func read(t *testing.T, name, content string, format seed.Format) (string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	file, err := seed.ReadFile(path, format)
	show := func(data []byte) string {
		if data == nil {
			return "null"
		}
		return "<" + string(data) + ">"
	}
	var lines []string
	for _, line := range file.Lines {
		r := seed.Record{Value: []byte(line)}
		if file.JSON {
			var err error
			if r, err = seed.ParseJSON(line); err != nil {
				t.Fatalf("%s was not checked: %v", line, err)
			}
		}
		text := show(r.Key) + " " + show(r.Value)
		for _, h := range r.Headers {
			text += " " + h.Key + "=" + show(h.Value)
		}
		if r.Partition != nil {
			text += fmt.Sprint(" p", *r.Partition)
		}
		if r.Timestamp != nil {
			text += fmt.Sprint(" @", *r.Timestamp)
		}
		if r.Dumped {
			text += " dumped"
		}
		lines = append(lines, text)
	}
	return strings.Join(lines, "\n"), err
}

func console(separator string, printed ...string) seed.Format {
	return seed.Format{Name: "console", Print: printed, Separator: separator}
}

const place = `"topic":"t","partition":2,"offset":7`

func TestFormats(t *testing.T) {
	for _, c := range []struct {
		name, content string
		format        seed.Format
		want          string
	}{
		{name: "version-1.txt", content: " a, b \n\n{\"value\": 1}\n", want: "null < a, b >\nnull <{\"value\": 1}>"},
		{name: "version-1.tsv", content: "k\ttea\n", want: "null <k\ttea>"},
		{name: "plain.tsv", content: "Key\tvalue\nk\t{\"a\": 1, \"b\": 2}\n", want: `<k> <{"a": 1, "b": 2}>`},
		{name: "quoted.tsv", content: "\"key\"\t\"value\"\nk\t\"a\t\"\"b\"\"\"\n", want: "<k> <a\t\"b\">"},
		{
			name: "version-1.jsonl",
			content: `{"Key": "k", "value": {"a": 1}, "headers": {"z": "1", "a": null}, "partition": 1.0, ` +
				`"timestamp": "2025-01-01T00:00:00Z"}` + "\n\u00a0\n" + ` {"payload": 1.50, "dumped": true} ` + "\n{" + place + "}",
			want: `<k> <{"a": 1}> a=null z=<1> p1 @1735689600000` + "\n" + `null <{"payload": 1.50, "dumped": true}>` +
				"\nnull <{" + place + "}>",
		},
		{
			name: "kcat.jsonl",
			content: `{` + place + `,"tstype":"create","ts":1700000000,"broker":3,"headers":["h","1","h","2","n",null],` +
				`"key":null,"payload":"{\"a\":\u0000}"}` + "\n" + `{` + place + `,"ts":-1,"key":"","payload":null}`,
			want: "null <{\"a\":\x00}> h=<1> h=<2> n=null p2 @1700000000 dumped\n<> null p2 @-1 dumped",
		},
		{
			name: "rpk.json",
			content: "{\n  " + place + ",\n  \"timestamp\": 5\n}\n{\n  " + place + ",\n  \"value\": \"a  \\\\ufffd\",\n" +
				"  \"headers\": [\n    {\n      \"key\": \"h\",\n      \"value\": \"\"\n    }\n  ]\n}\n",
			want: "null null p2 @5 dumped\nnull <a  \\ufffd> h=<> p2 dumped",
		},
		{
			name: "array.json", content: "[\n  {\"key\": \"k\"},\n  {\n    \"id\": 1\n  },\n  \"text\", 2, null, [1]\n]\n",
			want: "<k> null\nnull <{\"id\":1}>\nnull <text>\nnull <2>\nnull null\nnull <[1]>",
		},
		{
			name: "binary.jsonl", content: `{"key":"ff","key_encoding":"hex","value":"","value_encoding":"base64"}`,
			want: "<\xff> <>",
		},
		{
			name: "a.csv", content: "Key,value,header.Source,partition,timestamp\nk,\"a,\n\"\"b\"\"\",web,1,5\n,,,,\n,,x,,\n",
			want: "<k> <a,\n\"b\"> Source=<web> p1 @5\nnull <> Source=<x>",
		},
		{name: "excel.csv", content: "sep=;\nkey;value;\nk;1,5;\nl;2\n", want: "<k> <1,5>\n<l> <2>"},
		{name: "typed.csv", content: "key, value\nk, \"a, b\"\n", want: "<k> <a, b>"},
		{name: "frame.csv", content: ",key,value\n0,k, v\n", want: "<k> < v>"},
		{name: "keyed.csv", content: "key,Item,timestamp\nk,<tea>,007\n", want: `<k> <{"Item":"<tea>","timestamp":"007"}>`},
		{name: "a.tsv", content: "id\titem\n\ttea\n", format: seed.Format{Name: "csv"}, want: `null <{"id":"","item":"tea"}>`},
		{name: "lines.csv", content: "1,tea\n", format: seed.Format{Name: "text"}, want: "null <1,tea>"},
		{
			name: "console.txt", format: console("", "timestamp", "key"),
			content: "CreateTime:5\tk\ta\tb\nNO_TIMESTAMP\tnull\tnull\n^CProcessed a total of 2 messages\n",
			want:    "<k> <a\tb> @5 dumped\nnull null dumped",
		},
		{
			name: "colons.txt", format: console(":", "key"), content: "LogAppendTime:5:Partition:1:Offset:9:k:a:b\n",
			want: "<k> <a:b> p1 @5 dumped",
		},
		{
			name: "headers.txt", format: console("", "headers"), content: "a:1,b:null\tv\nNO_HEADERS\tw\n",
			want: "null <v> a=<1> b=null dumped\nnull <w> dumped",
		},
	} {
		for _, content := range []string{c.content, "\ufeff" + strings.ReplaceAll(c.content, "\n", "\r\n") + "\r\n"} {
			if got, err := read(t, c.name, content, c.format); got != c.want || err != nil {
				t.Errorf("%s gives %v and\n%s\nnot\n%s", c.name, err, got, c.want)
			}
		}
	}
}

func TestKcatsBinaryDataKeepsItsBytes(t *testing.T) {
	line := "{" + place + `,"headers":["h","` + "\x80" + `"],"key":"","payload":"\u0000\r` + "\xff\xc3é" + `"}`
	if got, err := read(t, "a.jsonl", line, seed.Format{}); got != "<> <\x00\r\xff\xc3é> h=<\x80> p2 dumped" || err != nil {
		t.Errorf("it gives %q, %v", got, err)
	}
}

func TestBadFilesNameLineAndCause(t *testing.T) {
	for _, c := range []struct {
		name, content string
		format        seed.Format
		want          string
	}{
		{name: "a.json", content: "[\n{},\n{\"value\": 1, \"colour\": 2}]", want: `a.json:3: field "colour"`},
		{name: "a.json", content: "[{}\n{}]", want: "a.json:2: a comma"},
		{name: "a.json", content: "[{},\n{\"a\":", want: "a.json:2: each record must be one JSON object, or use format=text: the file ends"},
		{name: "a.json", content: "[1]\n[2]", want: "a.json:2: nothing may follow"},
		{name: "a.json", content: "[]", want: "holds no records"},
		{name: "a.json", content: `{"topic":"sensors/1","value":22}`, want: `field "topic"`},
		{name: "a.json", content: `{` + place + `,"value":"\ufffd"}`, want: "they are lost"},
		{name: "a.json", content: `{` + place + `,"key":"k","value_size":3}`, want: "--meta-only"},
		{name: "a.json", content: `{"value":"!","value_encoding":"base64"}`, want: `"value" is not base64`},
		{name: "a.json", content: `{"value":1,"headers":["a"]}`, want: "headers are an object"},
		{name: "a.json", content: `{"value":1,"headers":[{"name":"a"}]}`, want: "headers are an object"},
		{name: "a.csv", content: "1,tea\n2,milk\n", want: "a.csv:1: the first row must name the columns"},
		{name: "a.csv", content: "key,value\nk,a,b\n", want: "a.csv:2: cell 3 is under no column's name"},
		{name: "a.csv", content: "key,value\n\nk\n", want: "a.csv:3: the row has 1 cells"},
		{name: "a.csv", content: "key,value\nk,\"a\nl,b\n", want: "a.csv:2: extraneous or missing"},
		{name: "a.csv", content: "value,unit\n1,kg\n", want: `a.csv:1: column "unit"`},
		{name: "a.csv", content: "value,timestamp\n1,1/2/24\n", want: `a.csv:2: column "timestamp"`},
		{name: "a.csv", content: "Orders\n\nkey,value\nk,v\n", want: "a.csv:1: the first row must name the columns; delete"},
		{name: "a.csv", content: "key,partition\nk,1\n", want: "a.csv:1: no column holds"},
		{name: "a.csv", content: "key,value\n", want: "holds no records"},
		{name: "a.txt", content: "CreateTime:5\tk\tv\n", want: "a.txt:1: this looks like the output of kafka-console-consumer; " +
			"say what it has printed, probably with format=console print=timestamp,key,"},
		{name: "a.jsonl", content: "{}\nProcessed a total of 1 messages\n", want: "a.jsonl:2: this looks like"},
		{name: "a.txt", content: "a\nb\nProcessed a total of 1 messages", format: console(""), want: "a.txt:3: it counts 1 messages, but 2"},
		{name: "a.txt", content: "k\tv\nv\n", format: console("", "key"), want: "a.txt:2: the line has no key"},
		{name: "a.txt", content: "v", format: console("", "keys"), want: `not "keys"`},
		{name: "a.txt", content: "v", format: seed.Format{Print: []string{"key"}}, want: "go with format=console"},
	} {
		if _, err := read(t, c.name, c.content, c.format); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q gives %v, which should hold %q", c.content, err, c.want)
		}
	}
}
