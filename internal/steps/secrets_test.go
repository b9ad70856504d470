package steps_test

import (
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/steps"
)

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
