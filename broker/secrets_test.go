package broker_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/ksim/ksim/broker"
)

func TestSecretSettingsStayOutOfTracesAndErrors(t *testing.T) {
	c, err := broker.New(broker.Set("ssl.keystore.password=" + password))
	wantCause(t, err, nil)
	defer c.Close()
	var said strings.Builder
	for _, line := range []string{
		"set ssl.key.password=%s", "set 9:SSL.key.password=%s", "set ssl.key.pasword.secret=%s", `set ssl.key.password="%s`,
		"set sasl.jaas.config=module %s", "set delegation.token.secret.key=%s", "cluster ssl.key.password=%s", "trace", "status",
	} {
		answer := httptest.NewRecorder()
		c.Handler().ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "http://localhost/steps", strings.NewReader(strings.ReplaceAll(line, "%s", password))))
		said.WriteString(answer.Body.String())
	}
	fmt.Fprint(&said, c.Set("9:ssl.key.password="+password))
	if text := said.String(); strings.Contains(text, password) || !strings.Contains(text, "set ssl.key.password=[hidden]") {
		t.Error(text)
	}
}
