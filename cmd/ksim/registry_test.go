package main

import (
	"net/http"
	"slices"
	"strings"
	"testing"
)

const orderSchema = `{"type": "record", "name": "Order", "fields": [{"name": "cents", "type": "int"}]}`

func schemaFlag(t *testing.T) string {
	t.Helper()
	return "--schema=orders-value=" + tempFile(t, "order.avsc", orderSchema)
}

func TestServeRegistersFilesAgainAfterAReset(t *testing.T) {
	t.Parallel()
	s := startServe(t, "--topic=orders", schemaFlag(t))
	for name, c := range map[string][2]string{
		"a.json":  {"\ufeff" + strings.ReplaceAll(orderSchema, ",", ",\r\n"), "AVRO"},
		"b.JSON":  {`{"type": "object"}`, "JSON"},
		"c.proto": {"syntax = \"proto3\";\nmessage C { int32 n = 1; }", "PROTOBUF"},
	} {
		s.ctl(0, "schema "+name+" "+tempFile(t, name, c[0]))
		s.ctl(0, "expect subject "+name+" type="+c[1])
	}
	s.ctl(0, "reset")
	wantStatus(t, s.Registry+"/subjects/orders-value/versions/1", http.StatusOK)
	wantStatus(t, s.Registry+"/subjects/a.json/versions/1", http.StatusNotFound)

	s.ctl(0, "seed orders "+tempFile(t, "orders.jsonl", `{"cents": 5}`)+" value-schema=orders-value")
	decoded := wantExit(t, 0, []string{"dump", "--control", s.Control, "--decode", "orders"}, `"value":{"cents":5}`)
	s.ctl(0, "seed orders "+tempFile(t, "dump.jsonl", decoded)+" value-schema=orders-value")
	s.ctl(0, `expect partition orders/0 values={"cents":5},{"cents":5}`)
}

func TestADecodedDumpIsSeededToTheSameBytes(t *testing.T) {
	t.Parallel()
	s := startServe(t, "--topic=orders", "--topic=copy", "--registry=0")
	dump := func(args ...string) string {
		return wantExit(t, 0, append([]string{"dump", "--control", s.Control}, args...))
	}
	for name, c := range map[string]struct{ schema, records string }{
		"a.proto": {
			`syntax = "proto3"; message Paid { int32 id = 1; } message Refunded { int32 id = 1; }`,
			`{"key": {"id": 1}, "key_message": "Refunded", "value": {"id": 2}} {"value": {"id": 3}, "value_message": "Refunded"}`,
		},
		"b.avsc": {
			`["null", "string"]`,
			`{"value": "\"null\""} {"value": "null"} {"value": null} {"key": "\"\\\"q\\\"\"", "value": "\"{}\""} {"value": "\ufffd"}`,
		},
	} {
		options := " key-schema=" + name + " value-schema=" + name
		s.ctl(0, "recreate orders")
		s.ctl(0, "recreate copy")
		s.ctl(0, "schema "+name+" "+tempFile(t, name, c.schema))
		s.ctl(0, "seed orders "+tempFile(t, "in.jsonl", c.records)+options)
		decoded := dump("--decode", "orders")
		s.ctl(0, "seed copy "+tempFile(t, "dump.jsonl", decoded)+options)
		got, want := strings.ReplaceAll(dump("copy"), `"copy"`, `"orders"`), dump("orders")
		if got != want || name == "a.proto" && strings.Count(decoded, `_message":"Refunded"`) != 2 {
			t.Errorf("%s gives\n%s, and not\n%s", decoded, got, want)
		}
	}
}

func TestDecodingWithoutARegistrySaysSo(t *testing.T) {
	t.Parallel()
	wantExit(t, 0, inShell(t, `"$0" dump --decode orders`, "--topic=orders"), "nothing is decoded")
}

func TestTheRegistrysWritesAreNothingToJudge(t *testing.T) {
	t.Parallel()
	const line = `echo "$KSIM_REGISTRY" | grep -x "$SCHEMA_REGISTRY_URL" && "$0" ctl schema s 'text="int"'`
	wantExit(t, exitFailed, inShell(t, line, "--registry=0", "--fail-on=lost"), "http://127.0.0.1:", "nothing to judge")
}

func TestMistakesInTheRegistrysFlags(t *testing.T) {
	t.Parallel()
	orders := "--input=orders=" + tempFile(t, "orders.jsonl", `{"cents": 1}`+"\n"+`{"value": "pill"}`+"\n"+`{"cent": 3}`)
	for want, flags := range map[string][]string{
		"0 picks a free one":                         {"--registry", "--parallel=1"},
		"SUBJECT=FILE":                               {"--schema=order.avsc"},
		"does not tell its format":                   {"--schema=s=" + tempFile(t, "order.txt", orderSchema)},
		"bad.avsc type=avro: Invalid schema: line 2": {"--schema=s=" + tempFile(t, "bad.avsc", "{\n,}")},
		"must run in turn":                           {"--registry=8081", "--parallel=2"},
		"record 3 of the input orders":               {schemaFlag(t)},
	} {
		wantExit(t, exitUsage, slices.Concat([]string{"check", orders}, flags, []string{"--", ownPath(t)}), want)
	}
}
