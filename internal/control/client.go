package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/ksim/ksim/internal/steps"
)

// Send runs one step on the cluster whose control endpoint is at address, and prints its output.
func Send(ctx context.Context, address string, step *steps.Step, asJSON bool, out io.Writer) error {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	url := strings.TrimSuffix(address, "/") + "/steps"
	if asJSON {
		url += "?format=json"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(step.String()))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("cannot reach the cluster at %s: %w", address, errors.Unwrap(err))
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode != http.StatusOK:
		return errors.New(strings.TrimPrefix(strings.TrimSpace(string(body)), "line 1: "))
	case !asJSON:
		_, err = out.Write(body)
		return err
	}
	var results [1]json.RawMessage
	if err := json.Unmarshal(body, &results); err != nil {
		return fmt.Errorf("%s did not answer as ksim does: %w", address, err)
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(results[0])
}
