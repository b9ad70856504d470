package certs_test

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"testing"

	"github.com/ksim/ksim/internal/certs"
)

func TestSubjectIsSpelledAsJavaDoes(t *testing.T) {
	raw, err := asn1.Marshal(pkix.RDNSequence{
		{{Type: asn1.ObjectIdentifier{0, 9, 2342, 19200300, 100, 1, 25}, Value: "example"}},
		{{Type: asn1.ObjectIdentifier{2, 5, 4, 10}, Value: "Lee, Søn + Co"}},
		{{Type: asn1.ObjectIdentifier{2, 5, 4, 5}, Value: "7"}},
		{{Type: asn1.ObjectIdentifier{2, 5, 4, 3}, Value: "ann"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	if got := certs.Subject(&x509.Certificate{RawSubject: raw}); got != `CN=ann,2.5.4.5=#130137,O=Lee\, Søn \+ Co,DC=example` {
		t.Error(got)
	}
}

func TestFirstMappingRuleThatMatchesNamesTheUser(t *testing.T) {
	const rules = `RULE:^CN=(.*?),OU=apps$/$1_app/L, RULE:CN=(\w+),OU=a\/b/$1\/x/U`
	for _, c := range []struct{ rules, subject, want string }{
		{rules, "CN=Shop,OU=apps", "shop_app"},
		{rules, "CN=ann,OU=a/b", "ANN/X"},
		{rules, "CN=ann,OU=a/b,O=more", ""},
		{rules + ",DEFAULT", "CN=Ann", "CN=Ann"},
	} {
		mapping, err := certs.ParseMapping(c.rules)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := mapping.User(c.subject); got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s: got %q, %v", c.subject, got, err)
		}
	}
	for _, bad := range []string{"RULE:a/b", "RULE:(/b/", "default"} {
		if _, err := certs.ParseMapping(bad); err == nil {
			t.Errorf("%s is accepted", bad)
		}
	}
}
