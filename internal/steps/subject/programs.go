package subject

import "github.com/ksim/ksim/internal/steps/grammar"

// Program is the subject "program".
var Program = &Subject{
	Name: "program", Usage: "[NAME]", Example: "wait program app within=2m",
	Summary: "The program of the last exec step, or the one with that name.",
	Fields:  []Field{{Name: "running", Kind: Text, Choices: booleans}},
	Implied: &grammar.Token{Key: "running", Value: "false"},
}

// Service is the subject "service".
var Service = &Subject{
	Name: "service", Usage: "[N]", Example: "expect service 1 caught>=1",
	Summary: "An instance of the script's service: whether it runs, how often it was started, and how many of " +
		"its requests were caught.",
	Fields: []Field{{Name: "running", Kind: Text, Choices: booleans}, {Name: "starts", Kind: Counter},
		{Name: "caught", Kind: Counter}},
}
