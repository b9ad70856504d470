package registry

import "slices"

func listSubjects(r *request) (any, error) {
	names := r.state.subjectNames(r.subjectPrefix(anyContext), r.query.shown())
	if r.query.shown() == onlyDeleted {
		names = slices.DeleteFunc(names, func(name string) bool { return len(r.state.versions(name, onlyLive)) > 0 })
	}
	return page(r.query, names)
}

func listVersions(r *request) (any, error) {
	shown, signed := r.query.shown(), r.query.flag("deletedAsNegative")
	shown.deleted = shown.deleted || signed
	if len(r.state.versions(r.subject(), visibility{live: true, deleted: shown.deleted})) == 0 {
		return nil, noSubject(r.subject())
	}
	versions := r.state.versions(r.subject(), shown)
	numbers := numbersOf(versions)
	for i, v := range versions {
		if signed && v.Deleted {
			numbers[i] = -v.Number
		}
	}
	return page(r.query, numbers)
}

func (r *request) version(shown visibility) (*version, error) {
	number, err := r.versionNumber()
	if err != nil {
		return nil, err
	}
	return r.spelled(r.state.searchContexts(r.subject(), func(subject string) (*version, error) {
		return r.state.find(subject, number, shown)
	}))
}

func getVersion(r *request) (any, error) { return r.version(r.query.shown()) }

func getTextOfVersion(r *request) (any, error) { return textOf(r.version(r.query.shown())) }

func listReferrers(r *request) (any, error) {
	v, err := r.version(alsoDeleted)
	if err != nil {
		return nil, err
	}
	var ids []int32
	for _, referrer := range r.state.referrers(v.Subject, v.Number, r.query.shown()) {
		ids = append(ids, referrer.ID)
	}
	slices.Sort(ids)
	return page(r.query, slices.Compact(ids))
}

func getLatestWithMetadata(r *request) (any, error) {
	versions, keys, values := r.state.versions(r.subject(), r.query.shown()), r.query.Values["key"],
		r.query.Values["value"]
	if len(versions) == 0 {
		return nil, noSubject(r.subject())
	}
	for i := range min(len(keys), len(values)) {
		versions = slices.DeleteFunc(slices.Clone(versions), func(v *version) bool {
			return v.Metadata.property(keys[i]) != values[i]
		})
	}
	if len(versions) == 0 {
		return nil, refuse(schemaNotFound, "Schema not found")
	}
	return r.spelled(last(versions), nil)
}

func register(r *request) (any, error) {
	asked, err := r.registration()
	if err != nil {
		return nil, err
	}
	answer, err := r.change(func(s *state) (plan, error) { return s.register(asked) })
	v, _ := answer.(*version)
	return r.spelled(v, err)
}

func lookUp(r *request) (any, error) {
	asked, err := r.registration()
	if err != nil {
		return nil, err
	}
	return r.spelled(r.state.lookUp(asked, r.query.shown()))
}

// testCompatibility is against one version or, without one, against all that the level names.
func testCompatibility(r *request) (any, error) {
	asked, err := r.registration()
	if err != nil {
		return nil, err
	}
	earlier := r.state.versions(asked.subject, onlyLive)
	if r.PathValue("version") != "" {
		number, err := r.versionNumber()
		if err != nil {
			return nil, err
		}
		switch v, err := r.state.find(asked.subject, number, onlyLive); {
		case err == nil:
			earlier = []*version{v}
		case number != latest:
			return nil, refuse(versionNotFound, "Version %d not found.", number)
		}
	}
	return r.state.test(asked, earlier, r.query.flag("verbose"))
}

func deleteSubject(r *request) (any, error) {
	return r.change(func(s *state) (plan, error) { return s.deleteSubject(r.subject(), r.query.flag("permanent")) })
}

func deleteVersion(r *request) (any, error) {
	number, err := r.versionNumber()
	if err != nil {
		return nil, err
	}
	return r.change(func(s *state) (plan, error) {
		return s.deleteVersion(r.subject(), number, r.query.flag("permanent"))
	})
}
