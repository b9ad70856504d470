package registry

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// spelled passes on a version that was found, with its text in the format that the request asks for.
func (r *request) spelled(v *version, err error) (*version, error) {
	if err != nil || r.query.Get("format") == "" {
		return v, err
	}
	shown := *v
	shown.Text, err = r.state.textIn(r.query.Get("format"), v)
	return &shown, err
}

func textOf(v *version, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	return rawText(v.Text), nil
}

func (r *request) byID() (*version, error) {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 32)
	if err != nil {
		return nil, errNotFound
	}
	return r.spelled(r.state.withID(int32(id), qualify(r.context, r.query.Get("subject"))))
}

// schemaAnswer is a schema that was asked for by its id or GUID.
type schemaAnswer struct {
	Subject string `json:"subject,omitempty"`
	Number  int32  `json:"version,omitempty"`
	GUID    string `json:"guid,omitempty"`
	definition
	HighestID *int32 `json:"maxId,omitempty"`
}

func getSchemaByID(r *request) (any, error) {
	v, err := r.byID()
	if err != nil {
		return nil, err
	}
	answer := schemaAnswer{GUID: v.GUID, definition: v.definition}
	if r.query.Has("subject") || r.context != "" {
		answer.Subject, answer.Number = v.Subject, v.Number
	}
	if r.query.flag("fetchMaxId") {
		answer.HighestID = new(r.state.highestID[contextOf(v.Subject)])
	}
	return answer, nil
}

func getTextByID(r *request) (any, error) { return textOf(r.byID()) }

type subjectVersion struct {
	Subject string `json:"subject"`
	Version int32  `json:"version"`
}

func (r *request) holdersOfID() (holders []subjectVersion, err error) {
	found, err := r.byID()
	if err != nil {
		return nil, err
	}
	for _, v := range r.query.shown().among(r.state.holders[schemaID{contextOf(found.Subject), found.ID}]) {
		holders = append(holders, subjectVersion{v.Subject, v.Number})
	}
	slices.SortFunc(holders, func(a, b subjectVersion) int {
		return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Version, b.Version))
	})
	return holders, nil
}

func listVersionsWithID(r *request) (any, error) {
	holders, err := r.holdersOfID()
	if err != nil {
		return nil, err
	}
	return page(r.query, holders)
}

func listSubjectsWithID(r *request) (any, error) {
	holders, err := r.holdersOfID()
	if err != nil {
		return nil, err
	}
	var subjects []string
	for _, h := range holders {
		subjects = append(subjects, h.Subject)
	}
	return page(r.query, slices.Compact(subjects))
}

func (r *request) byGUID() ([]*version, error) {
	return r.state.withGUID(strings.ToLower(r.PathValue("guid")))
}

func getSchemaByGUID(r *request) (any, error) {
	found, err := r.byGUID()
	v, err := r.spelled(last(found), err)
	if err != nil {
		return nil, err
	}
	return schemaAnswer{GUID: v.GUID, definition: v.definition}, nil
}

func listIDsWithGUID(r *request) (any, error) {
	found, err := r.byGUID()
	var ids []map[string]any
	for _, v := range found {
		ids = append(ids, map[string]any{"context": contextName(contextOf(v.Subject)), "id": v.ID})
	}
	return ids, err
}

// subjectPrefix is that of a listing. The fallback holds if the request has neither a prefix nor a context.
func (r *request) subjectPrefix(fallback string) string {
	prefix := r.query.Get("subjectPrefix")
	switch {
	case strings.HasPrefix(prefix, anyContext):
		return prefix
	case !r.query.Has("subjectPrefix") && r.context == "":
		return fallback
	}
	return qualify(r.context, prefix)
}

func listSchemas(r *request) (any, error) {
	var all []*version
	for _, subject := range r.state.subjectNames(r.subjectPrefix(""), r.query.shown()) {
		versions := r.state.versions(subject, r.query.shown())
		if r.query.flag("latestOnly") {
			versions = versions[len(versions)-1:]
		}
		all = append(all, versions...)
	}
	return page(r.query, all)
}
