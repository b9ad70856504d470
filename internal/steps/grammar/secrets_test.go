package grammar_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/steps/grammar"
)

func TestRedactHidesEachSecretOfACommand(t *testing.T) {
	for _, line := range []string{
		"exec DB_PASSWORD=% API_TOKEN=% MODE=fast ./app --topic orders",
		"exec PGPASSWORD=% MYSQL_PWD=% DB_PASS=% STRIPE_KEY=% SECRET_KEY_BASE=% ./app",
		"exec ./app --password % --api-key=% -token % --clientSecret % --signingKey=% --verbose",
		"exec kcat -X sasl.password=% -L",
		"exec java -Dssl.key.password=% App",
		"exec ksim serve --user alice:% --user=bob:% --set=sasl.jaas.config=% --port 0",
		`exec curl -H "Authorization:%" localhost`,
		`exec sh -c "./app --token %" next`,
		"exec ./app --password-file pw.txt --partition-key id key=a --no-password --verbose http://localhost:80/a@b",
		"set listener.name.a.ssl.client.auth=required listener.name.a.plain.sasl.jaas.config=%",
	} {
		want := strings.ReplaceAll(line, "%", "[hidden]")
		want = strings.Replace(want, `"Authorization:[hidden]"`, "Authorization:[hidden]", 1)
		if got := grammar.Redact(strings.ReplaceAll(line, "%", "hunter2")); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	got := grammar.RedactCommand([]string{
		"app", "--password", "a b", "DB=postgres://app:hunter2@db", "--token", "-x", "last",
	})
	want := []string{"app", "--password", "[hidden]", "DB=postgres://app:[hidden]", "--token", "[hidden]", "last"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
