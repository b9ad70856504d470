package steps_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/steps"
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
		if got := steps.Redact(strings.ReplaceAll(line, "%", "hunter2")); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	got := steps.RedactCommand([]string{"app", "--password", "a b", "DB=postgres://app:hunter2@db", "--token", "-x", "last"})
	if want := []string{"app", "--password", "[hidden]", "DB=postgres://app:[hidden]", "--token", "[hidden]", "last"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestALineThatIsWrongShowsNoSecret(t *testing.T) {
	for _, line := range []string{
		`exec API_TOKEN="hunter2 ./app`, `exec ./app --password "hunter2`, `exec ./app --password 'a hunter2'`, `exec ./app --password='a hunter2'`,
		"exce ./app --api-key hunter2", "API_TOKEN=hunter2 ./app", "exec api_token=hunter2 ./app", `exec ./app --token "a"hunter2`,
	} {
		script, err := steps.Parse("", line)
		if err == nil {
			err = script.CheckRemote()
		}
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", line, err)
		}
	}
}
