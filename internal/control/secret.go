package control

import (
	"crypto/subtle"
	"net/http"
	"strings"
)

// Behind serves next under /SECRET, and nothing elsewhere. As the secret is a part of the URL, whatever
// appends a route to that URL needs to know nothing of it.
func Behind(secret string, next http.Handler) http.Handler {
	next = http.StripPrefix("/"+secret, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		given, _, hasRoute := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		switch {
		case subtle.ConstantTimeCompare([]byte(given), []byte(secret)) != 1:
			http.Error(w, "refused: the URL does not have this endpoint's secret; use the whole KSIM_CONTROL that ksim printed",
				http.StatusForbidden)
		case !hasRoute: // the live page's own requests are relative
			http.Redirect(w, r, "/"+secret+"/", http.StatusTemporaryRedirect)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
