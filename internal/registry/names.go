package registry

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A subject in a context is written :.CONTEXT:NAME, and the context alone :.CONTEXT:. Here a context is that prefix,
// so the default context is the empty string, and a subject's full name is its context and its name.
const (
	// globalContext holds the config and the mode that all contexts fall back on.
	globalContext = ":.__GLOBAL:"
	// anyContext starts a prefix that is looked for in all contexts.
	anyContext = ":*:"

	longestSubject = 1000
)

func splitSubject(subject string) (context, name string) {
	if !strings.HasPrefix(subject, ":.") {
		return "", subject
	}
	context, name, _ = strings.Cut(subject[1:], ":")
	return contextNamed(context), name
}

func contextOf(subject string) string {
	context, _ := splitSubject(subject)
	return context
}

// contextNamed takes NAME, .NAME or :.NAME:.
func contextNamed(name string) string {
	if name = strings.TrimPrefix(strings.Trim(name, ":"), "."); name == "" {
		return ""
	}
	return ":." + name + ":"
}

// contextName is the reverse of contextNamed.
func contextName(context string) string {
	if context == "" {
		return "."
	}
	return strings.Trim(context, ":")
}

// qualify puts a subject that names no context into one, and spells any subject in the one way in which it is stored.
func qualify(context, subject string) string {
	if !strings.HasPrefix(subject, ":.") {
		return context + subject
	}
	context, name := splitSubject(subject)
	return context + name
}

// isContext reports whether a scope of config or mode is a whole context, and not a subject.
func isContext(scope string) bool { return contextOf(scope) == scope }

func hasPrefix(subject, prefix string) bool {
	context, name := splitSubject(subject)
	if start, anywhere := strings.CutPrefix(prefix, anyContext); anywhere {
		return strings.HasPrefix(name, start)
	}
	wanted, start := splitSubject(prefix)
	return context == wanted && strings.HasPrefix(name, start)
}

func checkScope(scope string) error {
	switch _, name := splitSubject(scope); {
	case len(scope) > longestSubject:
		return refuse(invalidSubject, "A subject has at most %d bytes, and this one has %d", longestSubject, len(scope))
	case !utf8.ValidString(scope) || strings.ContainsFunc(scope, unicode.IsControl):
		return refuse(invalidSubject, "The subject %q has a control character, or is not UTF-8", scope)
	case name == "__GLOBAL" || name == "__EMPTY":
		return refuse(invalidSubject, "The subject '%s' is reserved", scope)
	}
	return nil
}

func checkSubject(subject string) error {
	if isContext(subject) || contextOf(subject) == globalContext {
		return refuse(invalidSubject, "'%.300s' is no subject: it lacks a name, or its context takes none", subject)
	}
	return checkScope(subject)
}
