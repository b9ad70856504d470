package control

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// refuseForeign keeps web pages from driving or reading the cluster through the user's browser. The
// Host is checked too, as a page can point its own name at a loopback address.
func refuseForeign(next http.Handler, ownHosts []string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if err := CheckOrigin(r, ownHosts, "--control"); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// CheckOrigin refuses a request whose Host or Origin is neither loopback nor one of ownHosts, to which a flag can add.
func CheckOrigin(r *http.Request, ownHosts []string, flag string) error {
	if host := (&url.URL{Host: r.Host}).Hostname(); !isOwn(host, r, ownHosts) {
		return fmt.Errorf("refused: the Host %q is foreign; use localhost, or name the host in %s or --advertise",
			r.Host, flag)
	}
	for _, origin := range r.Header.Values("Origin") {
		if page, err := url.Parse(origin); err != nil || !isOwn(page.Hostname(), r, ownHosts) {
			return fmt.Errorf("refused: the Origin %q is foreign", origin)
		}
	}
	return nil
}

func isOwn(host string, r *http.Request, ownHosts []string) bool {
	if host == "" {
		return false
	}
	if strings.EqualFold(host, "localhost") || slices.ContainsFunc(ownHosts, func(own string) bool {
		return strings.EqualFold(own, host)
	}) {
		return true
	}
	address, err := netip.ParseAddr(host)
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return err == nil && (address.IsLoopback() || local != nil && local.AddrPort().Addr().Unmap() == address.Unmap())
}
