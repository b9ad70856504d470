package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ksim/ksim/internal/standalone"
	"github.com/ksim/ksim/internal/steps"
)

// registryFlags describe the schema registry.
type registryFlags struct {
	address string
	schemas []string
}

func (f *registryFlags) add(command *cobra.Command) {
	command.Flags().StringVar(&f.address, "registry", "",
		"serve a schema registry at `ADDRESS`, such as 8081 or 0.0.0.0:8081; 0 picks a free port")
	command.Flags().StringArrayVar(&f.schemas, "schema", nil,
		"register a .avsc, .proto or .json file, as `SUBJECT=FILE`; it starts the registry")
}

// apply puts the schemas first among the start-up scripts, which may encode records with them.
func (f *registryFlags) apply(command *cobra.Command, options *standalone.Options) error {
	if f.address == "" && command.Flags().Changed("registry") {
		return errors.New("--registry is empty; 0 picks a free port")
	}
	if _, _, err := standalone.RegistryAddress(f.address); err != nil {
		return err
	}
	for _, flag := range slices.Backward(f.schemas) {
		subject, path, _ := strings.Cut(flag, "=")
		if subject == "" || path == "" {
			return fmt.Errorf("--schema takes SUBJECT=FILE, such as orders-value=order.avsc, not %q", flag)
		}
		step, err := steps.SchemaFile(subject, path)
		if err != nil {
			return fmt.Errorf("--schema %s: %w", flag, err)
		}
		options.StartUp = slices.Insert(options.StartUp, 0, &steps.Script{Steps: []*steps.Step{step}})
	}
	options.Registry = f.address
	options.Server.Core.Registry = f.address != "" ||
		slices.ContainsFunc(options.StartUp, (*steps.Script).RegistersSchemas)
	return nil
}
