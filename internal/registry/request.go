package registry

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/ksim/ksim/internal/schema"
	"github.com/ksim/ksim/internal/textfile"
)

// maxBody leaves room for the escapes in the largest schema.
const maxBody = 4 * schema.MaxSize

var errBodyTooLarge = refuse(http.StatusRequestEntityTooLarge, "A request has at most %d bytes", maxBody)

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	switch {
	case r.ContentLength == 0:
		return nil, nil
	case r.ContentLength > maxBody:
		return nil, errBodyTooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, errBodyTooLarge
	}
	return body, err
}

// decode reads the body, which must be a JSON object.
func (r *request) decode(into any) error {
	kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if kind != "" && kind != "application/octet-stream" && !strings.HasSuffix(kind, "json") {
		return refuse(http.StatusUnsupportedMediaType, "The Content-Type must be application/json or %s, not %.100s",
			contentType, kind)
	}
	text, err := textfile.Read(strings.NewReader(string(r.body)))
	if text = strings.TrimSpace(text); err == nil && (text == "" || text == "null") {
		return refuse(http.StatusUnprocessableEntity, "The request needs a JSON object as its body")
	}
	if err == nil && !strings.HasPrefix(text, "{") {
		err = errors.New("it is not a JSON object")
	} else if err == nil {
		err = json.Unmarshal([]byte(text), into)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && strings.HasSuffix(wrong.Field, "schema") {
		return refuse(http.StatusBadRequest, `The field "schema" holds the schema as a string, with its quotes escaped`)
	} else if err != nil {
		return refuse(http.StatusBadRequest, "The body is malformed: %v", err)
	}
	return nil
}

func (r *request) registration() (registration, error) {
	asked := registration{subject: r.subject(), normalize: r.query.flag("normalize"), force: r.query.flag("force")}
	err := r.decode(&asked)
	return asked, err
}

// scope is the subject in the path as it is stored or, if there is none, the request's context.
func (r *request) scope() string { return qualify(r.context, r.PathValue("subject")) }

func (r *request) subject() string { return r.state.dealias(r.scope()) }

func (r *request) versionNumber() (int32, error) {
	text := r.PathValue("version")
	n, err := strconv.ParseInt(text, 10, 32)
	switch {
	case strings.EqualFold(text, "latest"):
		return latest, nil
	case err != nil || n < 1 && n != latest:
		return 0, refuse(invalidVersion, "The version %.100q is invalid; it is latest, or from 1 to %d", text,
			math.MaxInt32)
	}
	return int32(n), nil
}

// query is a request's parameters.
type query struct{ url.Values }

func (q query) flag(name string) bool { return strings.EqualFold(q.Get(name), "true") }

func (q query) shown() visibility {
	if q.flag("deletedOnly") {
		return onlyDeleted
	}
	return visibility{live: true, deleted: q.flag("deleted")}
}

// page applies offset and limit to a list. A negative limit is none.
func page[T any](q query, all []T) (any, error) {
	bounds := map[string]int{"offset": 0, "limit": -1}
	for _, name := range []string{"offset", "limit"} {
		if text := q.Get(name); text != "" {
			var err error
			if bounds[name], err = strconv.Atoi(text); err != nil {
				return nil, refuse(http.StatusBadRequest, "The %s must be a whole number, not %.100q", name, text)
			}
		}
	}
	if all = all[min(max(bounds["offset"], 0), len(all)):]; bounds["limit"] >= 0 {
		all = all[:min(bounds["limit"], len(all))]
	}
	return append([]T{}, all...), nil
}
