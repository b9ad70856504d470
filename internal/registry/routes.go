package registry

import (
	"net/http"
	"net/url"
	"strings"
)

// methods are the handlers of one path. Each returns what is to be sent as JSON.
type methods map[string]func(*request) (any, error)

type route struct {
	// pattern has a wildcard where a segment is in braces.
	pattern []string
	methods methods
}

func at(path string, m methods) route { return route{segments(path), m} }

var (
	configMethods = methods{"GET": getConfig, "PUT": putConfig, "DELETE": deleteConfig}
	modeMethods   = methods{"GET": getMode, "PUT": putMode, "DELETE": deleteMode}
)

// routes are matched here, and not by a ServeMux, since that answers in plain text, and redirects where a client's base
// URL ends in a slash.
var routes = []route{
	at("/schemas/ids/{id}", methods{"GET": getSchemaByID}),
	at("/schemas/ids/{id}/schema", methods{"GET": getTextByID}),
	at("/schemas/ids/{id}/subjects", methods{"GET": listSubjectsWithID}),
	at("/schemas/ids/{id}/versions", methods{"GET": listVersionsWithID}),
	at("/schemas/guids/{guid}", methods{"GET": getSchemaByGUID}),
	at("/schemas/guids/{guid}/ids", methods{"GET": listIDsWithGUID}),
	at("/schemas/types", methods{"GET": func(*request) (any, error) { return formats, nil }}),
	at("/schemas", methods{"GET": listSchemas}),
	at("/subjects", methods{"GET": listSubjects}),
	at("/subjects/{subject}", methods{"POST": lookUp, "DELETE": deleteSubject}),
	at("/subjects/{subject}/metadata", methods{"GET": getLatestWithMetadata}),
	at("/subjects/{subject}/versions", methods{"GET": listVersions, "POST": register}),
	at("/subjects/{subject}/versions/{version}", methods{"GET": getVersion, "DELETE": deleteVersion}),
	at("/subjects/{subject}/versions/{version}/schema", methods{"GET": getTextOfVersion}),
	at("/subjects/{subject}/versions/{version}/referencedby", methods{"GET": listReferrers}),
	at("/compatibility/subjects/{subject}/versions", methods{"POST": testCompatibility}),
	at("/compatibility/subjects/{subject}/versions/{version}", methods{"POST": testCompatibility}),
	at("/config", configMethods),
	at("/config/{subject}", configMethods),
	at("/mode", modeMethods),
	at("/mode/{subject}", modeMethods),
	at("/contexts", methods{"GET": listContexts}),
	at("/contexts/{context}", methods{"DELETE": deleteContext}),
	at("/v1/metadata/id", methods{"GET": getClusterID}),
	at("/", methods{"GET": getRoot, "POST": getRoot}),
}

// segments leaves out empty ones. It takes a path that is still escaped, since a subject may hold a slash.
func segments(path string) []string {
	all := strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
	for i := range all {
		all[i], _ = url.PathUnescape(all[i]) // net/http has refused a path with a bad escape
	}
	return all
}

func (r *request) route() (any, error) {
	path := segments(r.URL.EscapedPath())
	if len(path) > 2 && path[0] == "contexts" { // a client that knows no contexts has one in its base URL
		r.context, path = contextNamed(path[1]), path[2:]
	}
	r.query = query{r.URL.Query()}
	for _, route := range routes {
		if !route.matches(path) {
			continue
		}
		for i, segment := range route.pattern {
			if name, wild := strings.CutPrefix(segment, "{"); wild {
				r.SetPathValue(strings.TrimSuffix(name, "}"), path[i])
			}
		}
		if handler := route.methods[strings.Replace(r.Method, http.MethodHead, http.MethodGet, 1)]; handler != nil {
			return handler(r)
		}
		return nil, refuse(http.StatusMethodNotAllowed, "HTTP 405 Method Not Allowed")
	}
	return nil, errNotFound
}

var errNotFound = refuse(http.StatusNotFound, "HTTP 404 Not Found")

func (r route) matches(path []string) bool {
	if len(path) != len(r.pattern) {
		return false
	}
	for i, segment := range r.pattern {
		if segment[0] != '{' && segment != path[i] {
			return false
		}
	}
	return true
}

func getRoot(*request) (any, error) { return struct{}{}, nil }

func getClusterID(r *request) (any, error) {
	clusters := map[string]string{"kafka-cluster": r.store.link.ClusterID(), "schema-registry-cluster": "schema-registry"}
	return map[string]any{"scope": map[string]any{"path": []string{}, "clusters": clusters}}, nil
}
