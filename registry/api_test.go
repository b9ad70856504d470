package registry_test

import (
	"bufio"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/ksim/ksim/broker"
)

func TestSubjectsShareTheIDsOfEqualSchemas(t *testing.T) {
	l := newLab(t)
	l.ok("GET /subjects", "", `[]`)
	l.add("a", record("x"), 1)
	l.add("a", strings.ReplaceAll(record("x"), ",", " ,\n"), 1)
	l.add("a", record("x", "y?"), 2)
	l.add("a", record("x"), 1)
	l.add("dir%2Fb", record("x"), 1)
	l.ok("GET /subjects/a/versions", "", `[1,2]`)
	l.ok("GET //subjects/", "", `["a","dir/b"]`)
	l.ok("GET /subjects?subjectPrefix=dir", "", `["dir/b"]`)
	l.ok("GET /subjects?offset=1&limit=5", "", `["dir/b"]`)
	l.ok("GET /subjects/a/versions?limit=1", "", `[1]`)
	l.ok("GET /subjects/a/versions?offset=9", "", `[]`)
	l.ok("GET /subjects/a/versions/latest", "", body(record("x", "y?"), `"subject":"a","version":2,"id":2`))
	l.ok("GET /subjects/a/versions/1/schema", "", record("x"))
	l.ok("GET /schemas/ids/1?fetchMaxId=true", "", body(record("x"), `"schemaType":"AVRO","maxId":2,"subject":null`))
	l.ok("GET /schemas/ids/1/schema", "", record("x"))
	l.ok("GET /schemas/ids/1/subjects", "", `["a","dir/b"]`)
	l.ok("GET /schemas/ids/1/versions", "", `[{"subject":"a","version":1},{"subject":"dir/b","version":1}]`)
	l.ok("GET /schemas?latestOnly=true", "", `[{"subject":"a","id":2},{"subject":"dir/b","id":1}]`)
	l.ok("POST /subjects/a", body(record("x")), `{"subject":"a","version":1,"id":1}`)

	sum := md5.Sum([]byte(record("x")))
	guid := fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:])
	l.ok("GET /schemas/guids/"+guid, "", body(record("x"), `"guid":"`+guid+`"`))
	l.ok("GET /schemas/guids/"+guid+"/ids", "", `[{"context":".","id":1}]`)
}

func TestMistakesGetTheirCodesAndStoreNothing(t *testing.T) {
	l := newLab(t)
	l.add("a", record("x"), 1)
	for _, c := range []struct {
		route, body string
		code        int
	}{
		{"GET /associations", "", 404},
		{"GET /schemas/ids/one", "", 404},
		{"PUT /subjects", "", 405},
		{"GET /subjects?limit=many", "", 400},
		{"GET /subjects/b/versions", "", 40401},
		{"GET /subjects/b/versions/1", "", 40401},
		{"POST /subjects/b", body(record("x")), 40401},
		{"GET /subjects/a/versions/2", "", 40402},
		{"POST /compatibility/subjects/b/versions/1", body(record("x")), 40402},
		{"GET /schemas/ids/2", "", 40403},
		{"GET /schemas/guids/0", "", 40403},
		{"POST /subjects/a", body(record("y")), 40403},
		{"GET /config/a", "", 40408},
		{"GET /mode/a", "", 40409},
		{"DELETE /config/a", "", 40401},
		{"GET /subjects/a/versions/0", "", 42202},
		{"PUT /config", `{"compatibility":"SIDEWAYS"}`, 42203},
		{"PUT /config", `{"normalize":"yes"}`, 400},
		{"PUT /config", `[]`, 400},
		{"PUT /mode", `{"mode":"OFF"}`, 42204},
		{"POST /subjects/b/versions", "", 422},
		{"POST /subjects/b/versions", "{", 400},
		{"POST /subjects/b/versions", `{"schema":{"type":"int"}}`, 400},
		{"POST /subjects/b/versions", "{}", 42201},
		{"POST /subjects/b/versions", body(record("x"), `"schemaType":"XML"`), 42201},
		{"POST /subjects/b/versions", body(record("x"), `"version":5`), 42201},
		{"POST /subjects/b/versions", body(record("x"), `"id":5`), 42205},
		{"POST /subjects/b%0A/versions", body(record("x")), 42208},
		{"POST /subjects/:.c:/versions", body(record("x")), 42208},
		{"POST /subjects/" + strings.Repeat("b", 1001) + "/versions", body(record("x")), 42208},
		{"POST /subjects/b/versions", body(record("x") + strings.Repeat(" ", 1<<20)), 42209},
	} {
		l.fails(c.route, c.body, c.code)
	}
	l.steps("set _schemas max.message.bytes=100")
	l.fails("POST /subjects/b/versions", body(record("y")), 42209)
	l.fails("POST /subjects/b/versions", body(record("x")), 415, "Content-Type", "application/x-www-form-urlencoded")
	l.mentions(l.fails("POST /subjects/b/versions", body("{\n\"type\":\n}"), 42201), "line 3")
	l.steps("expect partition _schemas/0 records=1")
}

func TestALargeRequestIsRefusedBeforeItIsRead(t *testing.T) {
	l := newLab(t)
	conn, err := net.Dial("tcp", strings.TrimPrefix(l.url, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintf(conn, "POST /subjects/s/versions HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n", 4<<20+1)
	status, _ := bufio.NewReader(conn).ReadString('\n')
	l.mentions(status, "413")
}

func TestEachLevelChecksItsDirectionsAndVersions(t *testing.T) {
	first, second := record("a", "b?"), record("a?", "c", "d?")
	candidates := []string{
		record("a?", "c?", "e?"), // fits both, both ways
		record("a?", "c?", "e"),  // reads neither
		record("a?", "c"),        // cannot read the first
		record("a?"),             // the second cannot read it
		record("c?"),             // the first cannot read it
	}
	for level, want := range map[string]string{
		"NONE": "yyyyy", "BACKWARD": "ynyyy", "BACKWARD_TRANSITIVE": "ynnyy", "FORWARD": "yyyny",
		"FORWARD_TRANSITIVE": "yyynn", "FULL": "ynyny", "FULL_TRANSITIVE": "ynnnn",
	} {
		l := newLab(t)
		l.ok("PUT /config", `{"compatibility":"none"}`, `{}`)
		l.add("s", first, 1)
		l.add("s", second, 2)
		l.ok("PUT /config/s", `{"compatibility":"`+level+`"}`, `{"compatibility":"`+level+`"}`)
		for i, candidate := range candidates {
			fits := want[i] == 'y'
			l.ok("POST /compatibility/subjects/s/versions", body(candidate), fmt.Sprintf(`{"is_compatible":%t}`, fits))
			if !fits {
				l.mentions(l.fails("POST /subjects/s/versions", body(candidate), 40901), level)
			}
		}
		l.add("s", first, 1) // what is there already is not checked
	}
}

func TestATestOfCompatibilityExplainsItself(t *testing.T) {
	l := newLab(t)
	l.ok("POST /compatibility/subjects/s/versions/latest", body(record("a")), `{"is_compatible":true,"messages":null}`)
	l.add("s", record("a"), 1)
	l.mentions(l.send("POST /compatibility/subjects/s/versions/1?verbose=true", body(record("a", "cents"))).body,
		`"is_compatible":false`, "cents")
	l.ok("POST /compatibility/subjects/s/versions/1?verbose=true", body("{"), `{"is_compatible":false}`)
	l.fails("POST /compatibility/subjects/s/versions/1", body("{"), 42201)
}

func TestDeletesAreSoftFirst(t *testing.T) {
	l := newLab(t)
	l.add("s", record("a"), 1)
	l.add("s", record("a", "b?"), 2)
	l.fails("DELETE /subjects/s/versions/2?permanent=true", "", 40407)
	l.fails("DELETE /subjects/s?permanent=true", "", 40405)
	l.ok("DELETE /subjects/s/versions/latest", "", `2`)
	l.fails("DELETE /subjects/s/versions/2", "", 40406)
	l.fails("GET /subjects/s/versions/2", "", 40402)
	l.ok("GET /subjects/s/versions/2?deleted=true", "", `{"id":2,"deleted":true}`)
	l.ok("GET /schemas/ids/2", "", body(record("a", "b?")))
	l.ok("GET /subjects/s/versions?deletedAsNegative=true", "", `[1,-2]`)
	l.ok("POST /subjects/s/versions", body(record("a", "b?")), `{"id":2,"version":3}`)
	l.ok("GET /subjects/s/versions?deleted=true", "", `[1,3]`)

	l.ok("PUT /config/s", `{"compatibility":"FULL"}`, `{}`)
	l.ok("DELETE /subjects/s", "", `[1,3]`)
	l.fails("DELETE /subjects/s", "", 40404)
	l.ok("GET /subjects", "", `[]`)
	l.ok("GET /subjects?deletedOnly=true", "", `["s"]`)
	l.ok("POST /subjects/s?deleted=true", body(record("a")), `{"version":1}`)
	l.ok("DELETE /subjects/s?permanent=true", "", `[1,3]`)
	l.fails("GET /schemas/ids/1", "", 40403)
	l.fails("GET /config/s", "", 40408)
	l.ok("POST /subjects/s/versions", body(record("a")), `{"id":3,"version":1}`)
}

const (
	outer     = `{"type":"record","name":"Outer","fields":[{"name":"r","type":"R"}]}`
	reference = `"references":[{"name":"R","subject":"inner","version":-1}]`
)

func TestAReferenceKeepsItsTarget(t *testing.T) {
	l := newLab(t)
	l.fails("POST /subjects/outer/versions", body(outer, reference), 42201)
	l.add("inner", record("a"), 1)
	l.fails("POST /subjects/outer/versions", body(outer), 42201)
	l.add("outer", outer, 2, reference)
	resolved := strings.Replace(outer, `"R"`, record("a"), 1)
	l.ok("GET /schemas/ids/2", "", body(outer, `"references":[{"name":"R","subject":"inner","version":1}]`))
	l.ok("GET /schemas/ids/2?format=resolved", "", body(resolved))
	l.ok("POST /subjects/outer", body(resolved), `{"id":2}`)
	l.ok("GET /subjects/inner/versions/1/referencedby", "", `[2]`)
	l.fails("DELETE /subjects/inner", "", 42206)
	l.fails("DELETE /subjects/inner/versions/1", "", 42206)
	l.ok("DELETE /subjects/outer", "", `[1]`)
	l.ok("DELETE /subjects/inner", "", `[1]`)
	l.fails("DELETE /subjects/inner?permanent=true", "", 42206)
	l.ok("GET /schemas/ids/2?format=resolved", "", body(resolved))
}

func TestReferencesInACircleAreRefused(t *testing.T) {
	l := newLab(t)
	l.steps(`seed _schemas key={"keytype":"SCHEMA","subject":"inner","version":1} value=` +
		body(record("a"), `"id":1`, reference))
	l.mentions(l.fails("POST /subjects/outer/versions", body(outer, reference), 42201), "circle")
}

func TestConfigFallsBackAndNormalises(t *testing.T) {
	l := newLab(t)
	l.ok("GET /config", "", `{"compatibilityLevel":"BACKWARD"}`)
	l.ok("PUT /config", `{"compatibility":"FULL"}`, `{"compatibility":"FULL"}`)
	l.ok("PUT /config", `{"normalize":true,"compatibilityLevel":"NONE"}`, `{"normalize":true,"compatibilityLevel":null}`)
	l.ok("GET /config/s?defaultToGlobal=true", "", `{"compatibilityLevel":"FULL","normalize":true}`)
	const fixed = `{"type":"fixed","name":"F","size":1,`
	const one, other = fixed + `"a":1,"b":2}`, fixed + `"b":2,"a":1}`
	l.add("s", other, 1)
	l.add("s", one, 1)
	l.ok("DELETE /config", "", `{"compatibilityLevel":"FULL"}`)
	l.add("s", other, 2)
	l.ok("POST /subjects/s?normalize=true", body(other), `{"id":1}`)
	l.ok("PUT /config/old-name", `{"alias":"s"}`, `{"alias":"s"}`)
	l.ok("GET /subjects/old-name/versions/latest", "", `{"subject":"s","id":2}`)
}

func TestMetadataAndRulesArePartOfASchema(t *testing.T) {
	l := newLab(t)
	major := func(n string) string { return `"metadata":{"properties":{"major":"` + n + `"}}` }
	l.ok("PUT /config/s", `{"compatibilityGroup":"major"}`, `{}`)
	l.add("s", record("a"), 1, major("1"), `"ruleSet":{"domainRules":[{"name":"positive","expr":"message.a > 0"}]}`)
	l.add("s", record("a"), 1)
	l.add("plain", record("a"), 2)
	l.fails("POST /subjects/s/versions", body(record("b")), 40901)
	l.add("s", record("b"), 3, major("2"))
	l.ok("GET /schemas/ids/3", "", `{"ruleSet":{"domainRules":[{"name":"positive"}]}}`)
	l.ok("GET /subjects/s/metadata?key=major&value=1", "", `{"id":1}`)
	l.ok("PUT /config/owned", `{"defaultMetadata":{"properties":{"owner":"shop"}}}`, `{}`)
	l.add("owned", record("a"), 4)
	l.add("owned", record("a"), 4)
	l.ok("POST /subjects/owned", body(record("a")), `{"version":1,"metadata":{"properties":{"owner":"shop"}}}`)
}

func TestModes(t *testing.T) {
	l := newLab(t)
	l.add("s", record("a"), 1)
	l.ok("PUT /mode", `{"mode":"READONLY"}`, `{"mode":"READONLY"}`)
	l.add("s", record("a"), 1)
	l.fails("POST /subjects/s/versions", body(record("a", "b?")), 42205)
	l.fails("DELETE /subjects/s", "", 42205)
	l.fails("PUT /config/s", `{"compatibility":"NONE"}`, 42205)
	l.ok("PUT /mode/s", `{"mode":"READWRITE"}`, `{}`)
	l.add("s", record("a", "b?"), 2)
	l.ok("PUT /mode", `{"mode":"READONLY_OVERRIDE"}`, `{}`)
	l.fails("DELETE /subjects/s", "", 42205)
	l.ok("DELETE /mode/s", "", `{"mode":"READWRITE"}`)

	l.fails("PUT /mode", `{"mode":"IMPORT"}`, 42205)
	l.ok("PUT /mode?force=true", `{"mode":"IMPORT"}`, `{}`)
	l.fails("POST /subjects/s/versions", body(record("z")), 42205)
	l.fails("POST /subjects/s/versions", body(record("z"), `"id":1`), 42205)
	l.fails("POST /subjects/s/versions", body(record("z"), `"id":70,"version":1`), 42205)
	l.add("s", record("z"), 70, `"id":70,"version":9`)
	l.add("s", record("z"), 70, `"id":70,"version":9`)
	l.ok("DELETE /mode", "", `{"mode":"IMPORT"}`)
	l.ok("POST /subjects/s/versions", body(record("z", "y?")), `{"id":71,"version":10}`)
}

func TestAnImportedSchemaCanHaveTheIDZero(t *testing.T) {
	l := newLab(t)
	l.ok("PUT /mode", `{"mode":"IMPORT"}`, `{}`)
	l.ok("POST /subjects/s/versions", body(record("z"), `"id":0,"version":1`), `{"id":0}`)
	l.ok("GET /subjects/s/versions/1", "", `{"id":0}`)
	l.ok("GET /schemas/ids/0?fetchMaxId=true", "", `{"maxId":0}`)
}

func TestEachContextHasItsOwnIDs(t *testing.T) {
	l := newLab(t)
	l.add("s", record("a"), 1)
	l.add(":.test:inner", record("b"), 1)
	l.ok("POST /contexts/.test/subjects/outer/versions", body(outer, reference), `{"id":2,"subject":":.test:outer"}`)
	l.add(":.:s", record("a"), 1)
	l.ok("GET /contexts", "", `[".",".test"]`)
	l.ok("GET /subjects", "", `[":.test:inner",":.test:outer","s"]`)
	l.ok("GET /contexts/.test/subjects", "", `[":.test:inner",":.test:outer"]`)
	l.ok("GET /subjects?subjectPrefix=:.:", "", `["s"]`)
	l.ok("GET /schemas/ids/1", "", body(record("a")))
	l.ok("GET /schemas/ids/1?subject=inner", "", body(record("b")))
	l.ok("GET /contexts/test/schemas/ids/1", "", body(record("b")))
	l.fails("GET /schemas/ids/2", "", 40403)
	l.ok("PUT /config/:.test:", `{"compatibility":"NONE"}`, `{}`)
	l.add(":.test:inner", record("c"), 3)
	l.fails("POST /subjects/s/versions", body(record("c")), 40901)
	l.fails("DELETE /contexts/.test", "", 42211)
	for _, subject := range []string{":.test:outer", ":.test:inner"} {
		l.send("DELETE /subjects/"+subject, "")
		l.send("DELETE /subjects/"+subject+"?permanent=true", "")
	}
	if got := l.send("DELETE /contexts/.test", ""); got.status != http.StatusNoContent {
		t.Fatalf("got %+v", got)
	}
	l.ok("GET /contexts", "", `["."]`)
}

func TestGuards(t *testing.T) {
	l := newLab(t, broker.User("alice", "secret"))
	login := func(text string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(text)) }
	l.fails("GET /subjects", "", 401)
	for _, wrong := range []string{"alice:guess", "bob:secret", "bob:", ":"} {
		l.fails("GET /subjects", "", 401, "Authorization", login(wrong))
	}
	alice := login("alice:secret")
	l.fails("GET /subjects", "", 403, "Authorization", alice, "Host", "shop.example")
	l.fails("POST /subjects/s/versions", body(record("a")), 403, "Authorization", alice, "Origin", "https://shop.example")
	l.ok("GET /subjects", "", `[]`, "Authorization", alice, "Origin", "http://localhost:3000")
}

func TestUsersFromSavedStateLogIn(t *testing.T) {
	saved := broker.Start(t, broker.SASL(), broker.User("alice", "secret")).Snapshot()
	l := newLab(t, broker.SASL(), broker.From(saved))
	login := func(text string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(text)) }
	l.fails("GET /subjects", "", 401)
	l.fails("GET /subjects", "", 401, "Authorization", login("alice:wrong"))
	l.ok("GET /subjects", "", `[]`, "Authorization", login("alice:secret"))
}
