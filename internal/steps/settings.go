package steps

import (
	"fmt"
	"strings"

	"github.com/ksim/ksim/internal/config"
)

// AddSettings adds settings of the form KEY=VALUE. A later one replaces an earlier one.
func AddSettings(values config.Values, pairs []string) error {
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return fmt.Errorf("the setting %q has no value; write KEY=VALUE", shorten(Redact(pair)))
		}
		if err := CheckLength(value); err != nil {
			return fmt.Errorf("the value of %s: %w", shorten(name), err)
		}
		values[strings.TrimSpace(name)] = value
	}
	return nil
}
