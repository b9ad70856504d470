package certs

import (
	"crypto/x509"
	"encoding/asn1"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// attributeSET is one part of a distinguished name. Package asn1 goes by the suffix.
type attributeSET []attribute

type attribute struct {
	Type  asn1.ObjectIdentifier
	Value asn1.RawValue
}

// keywords are those of RFC 2253. Package pkix has others, so its spelling would not match Kafka's ACLs.
var keywords = map[string]string{
	"2.5.4.3": "CN", "2.5.4.6": "C", "2.5.4.7": "L", "2.5.4.8": "ST", "2.5.4.9": "STREET", "2.5.4.10": "O",
	"2.5.4.11":                  "OU",
	"0.9.2342.19200300.100.1.1": "UID", "0.9.2342.19200300.100.1.25": "DC",
}

var special = regexp.MustCompile(`[,=+<>#;"\\]|^ | $`)

func (a attribute) String() string {
	var text string
	keyword, known := keywords[a.Type.String()]
	if _, err := asn1.Unmarshal(a.Value.FullBytes, &text); err != nil || !known {
		return fmt.Sprintf("%s=#%x", a.Type, a.Value.FullBytes)
	}
	return keyword + "=" + special.ReplaceAllString(text, `\$0`)
}

// Subject spells a certificate's subject as Java does, such as CN=alice,OU=shop,O=Example.
func Subject(c *x509.Certificate) string {
	var name []attributeSET
	_, _ = asn1.Unmarshal(c.RawSubject, &name) // package x509 has parsed it before
	var parts []string
	for _, set := range slices.Backward(name) {
		var attributes []string
		for _, a := range set {
			attributes = append(attributes, a.String())
		}
		parts = append(parts, strings.Join(attributes, "+"))
	}
	return strings.Join(parts, ",")
}

// Mapping turns subjects into user names, by the first of its rules that matches.
type Mapping []mappingRule

type mappingRule struct {
	pattern                 *regexp.Regexp
	replacement, letterCase string
}

var (
	nextRule  = regexp.MustCompile(`^\s*(?:DEFAULT|RULE:((?:\\.|[^\\/])*)/((?:\\.|[^\\/])*)/([LU]?))\s*(?:,\s*|$)`)
	reference = regexp.MustCompile(`\$(\d)`)
	escaped   = regexp.MustCompile(`\\(.)`)
)

// ParseMapping reads the value of ssl.principal.mapping.rules.
func ParseMapping(rules string) (m Mapping, err error) {
	for rules != "" {
		parts := nextRule.FindStringSubmatch(rules)
		if parts == nil {
			return nil, fmt.Errorf("ssl.principal.mapping.rules: %.200q is neither DEFAULT nor RULE:PATTERN/REPLACEMENT/[L|U]",
				rules)
		}
		rules = rules[len(parts[0]):]
		if strings.HasPrefix(strings.TrimSpace(parts[0]), "DEFAULT") {
			parts[1], parts[2] = "(?s).*", "$0"
		}
		// Java ends $1 at the digit, where Go would read $1st as a name.
		rule := mappingRule{replacement: escaped.ReplaceAllString(reference.ReplaceAllString(parts[2], "$${$1}"), "$1"),
			letterCase: parts[3]}
		if rule.pattern, err = regexp.Compile("^(?:" + parts[1] + ")$"); err != nil {
			return nil, fmt.Errorf("ssl.principal.mapping.rules: %w", err)
		}
		m = append(m, rule)
	}
	return m, nil
}

// User returns the name for a subject.
func (m Mapping) User(subject string) (string, error) {
	for _, rule := range m {
		if !rule.pattern.MatchString(subject) {
			continue
		}
		user := rule.pattern.ReplaceAllString(subject, rule.replacement)
		switch rule.letterCase {
		case "L":
			user = strings.ToLower(user)
		case "U":
			user = strings.ToUpper(user)
		}
		return user, nil
	}
	return "", fmt.Errorf("none of ssl.principal.mapping.rules matches the subject %.200q", subject)
}
