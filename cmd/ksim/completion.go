package main

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ksim/ksim/internal/chaos"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/steps"
)

// addHelpAndCompletion adds cobra's own two commands, with examples, and completes the values of flags.
func addHelpAndCompletion(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for path, example := range map[string]string{
		"help":                  "  ksim help serve",
		"completion":            "  source <(ksim completion bash)\n  ksim completion fish | source",
		"completion bash":       "  source <(ksim completion bash)",
		"completion zsh":        "  source <(ksim completion zsh)",
		"completion fish":       "  ksim completion fish | source",
		"completion powershell": "  ksim completion powershell | Out-String | Invoke-Expression",
	} {
		if command, _, err := root.Find(strings.Fields(path)); err == nil {
			command.Example = example
		}
	}
	// cobra answers an unknown shell or command with help and the status 0.
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
	}
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Args = func(_ *cobra.Command, args []string) error { _, _, err := root.Find(args); return err }
	}
	for _, command := range root.Commands() {
		completeFlagFrom(command, "example", exampleNames)
		completeFlag(command, "fail-on", findingNames()...)
		completeFlag(command, "faults", chaos.Kinds()...)
		completeFlagFrom(command, "set", effectiveSettings)
		completeFlag(command, "acks", "0", "1", "all")
	}
}

func effectiveSettings() (words []string) {
	for _, setting := range config.Brokers.All() {
		if config.HasEffect(setting.Name) {
			words = append(words, setting.Name+"=")
		}
	}
	return words
}

// completeFlag offers words for a flag, also after a comma. It passes over a command without that flag.
func completeFlag(command *cobra.Command, name string, words ...string) {
	completeFlagFrom(command, name, func() []string { return words })
}

// completeFlagFrom is completeFlag for words that would be costly to list at each start of ksim.
func completeFlagFrom(command *cobra.Command, name string, words func() []string) {
	_ = command.RegisterFlagCompletionFunc(name, func(_ *cobra.Command, _ []string,
		begun string) ([]cobra.Completion, cobra.ShellCompDirective) {
		listed := begun[:strings.LastIndex(begun, ",")+1]
		var lists []string
		for _, word := range words() {
			lists = append(lists, listed+word)
		}
		return offer(lists, begun)
	})
}

// offer keeps the words that go on from what is typed. No space follows one that awaits a value.
func offer(words []string, begun string) ([]cobra.Completion, cobra.ShellCompDirective) {
	words = slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, begun) })
	if len(words) == 1 && strings.TrimRight(words[0], "=:") != words[0] {
		return words, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	return words, cobra.ShellCompDirectiveNoFileComp
}

// completeStep offers verbs, then subjects, brokers, options and fields, all from the table of steps.
func completeStep(_ *cobra.Command, args []string, begun string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var words []string
	for _, d := range steps.Definitions() {
		switch {
		case d.ScriptOnly:
		case len(args) == 0:
			words = append(words, cobra.CompletionWithDesc(d.Verb, d.Usage))
		case !strings.EqualFold(d.Verb, args[0]):
		case strings.Contains(d.Usage, "FILE") && len(args) == 2:
			return nil, cobra.ShellCompDirectiveDefault
		case strings.HasPrefix(d.Usage, "SUBJECT"):
			words = conditionWords(d, args[1:])
		default:
			words = usageWords(d.Usage)
		}
	}
	return offer(words, begun)
}

func conditionWords(d *steps.Definition, args []string) (words []string) {
	for _, subject := range steps.Subjects() {
		if len(args) == 0 {
			words = append(words, cobra.CompletionWithDesc(subject.Name, subject.Usage))
		} else if strings.EqualFold(subject.Name, args[0]) {
			words = usageWords(subject.Usage + " " + d.Usage)
			for _, field := range subject.Fields {
				words = append(words, field.Name+"=")
			}
		}
	}
	return words
}

var (
	// In a usage, capitals are placeholders. What is in lower case is typed as it stands.
	usageWord   = regexp.MustCompile(`\[([a-z-]+=)[^\] ]*|([a-z-]+=)[\w,]*|([a-z][a-z-]*)`)
	usageBroker = regexp.MustCompile(`(^| )[BXY]\b`)
	brokerForm  = regexp.MustCompile(`[a-z-]+:|\ball\b|\blast\b`)
)

func usageWords(usage string) (words []string) {
	if usageBroker.MatchString(usage) {
		words = brokerForm.FindAllString(steps.BrokerForms(), -1)
	}
	for _, match := range usageWord.FindAllStringSubmatch(usage, -1) {
		words = append(words, match[1]+match[2]+match[3])
	}
	slices.Sort(words)
	return slices.Compact(words)
}
