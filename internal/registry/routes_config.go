package registry

import "strings"

func getConfig(r *request) (any, error) {
	return r.state.describeConfig(r.scope(), r.query.flag("defaultToGlobal"))
}

func putConfig(r *request) (any, error) {
	var asked fields
	if err := r.decode(&asked); err != nil {
		return nil, err
	}
	return r.change(func(s *state) (plan, error) { return s.setConfig(r.scope(), asked) })
}

func deleteConfig(r *request) (any, error) {
	return r.change(func(s *state) (plan, error) { return s.deleteConfig(r.scope()) })
}

func getMode(r *request) (any, error) {
	return r.state.describeMode(r.scope(), r.query.flag("defaultToGlobal"))
}

func putMode(r *request) (any, error) {
	var asked modeValue
	if err := r.decode(&asked); err != nil {
		return nil, err
	}
	return r.change(func(s *state) (plan, error) { return s.setMode(r.scope(), asked.Mode, r.query.flag("force")) })
}

func deleteMode(r *request) (any, error) {
	return r.change(func(s *state) (plan, error) { return s.deleteMode(r.scope(), r.query.flag("recursive")) })
}

func listContexts(r *request) (any, error) {
	var names []string
	for _, context := range r.state.allContexts() {
		if name := contextName(context); strings.HasPrefix(name, r.query.Get("contextPrefix")) {
			names = append(names, name)
		}
	}
	return page(r.query, names)
}

func deleteContext(r *request) (any, error) {
	return r.change(func(s *state) (plan, error) { return s.deleteContext(contextNamed(r.PathValue("context"))) })
}
