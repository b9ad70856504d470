package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/ksim/ksim/internal/steps"
)

// call asks a route of the control endpoint at address. Errors name only the host, as the path is a secret.
func call(ctx context.Context, method, address, route string, query url.Values,
	body io.Reader) (*http.Response, error) {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	base, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		return nil, fmt.Errorf("the control endpoint's URL is wrong: %w", errors.Unwrap(err))
	}
	target := base.JoinPath(route)
	target.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, method, target.String(), body)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the cluster at %s: %w", base.Host, errors.Unwrap(err))
	}
	return response, nil
}

// Send runs one step on the cluster whose control endpoint is at address, and prints its output. A produce
// that wrote nothing is an error too.
func Send(ctx context.Context, address string, step *steps.Step, asJSON bool, out io.Writer) error {
	query := url.Values{}
	if asJSON {
		query.Set("format", "json")
	}
	response, err := call(ctx, http.MethodPost, address, "steps", query, strings.NewReader(step.String()))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
	case response.StatusCode != http.StatusOK:
		err = errors.New(strings.TrimPrefix(strings.TrimSpace(string(body)), "line 1: "))
	case asJSON:
		err = printResult(out, body, response.Request.URL.Host)
	default:
		_, err = out.Write(body)
	}
	if why := response.Header.Get(unwrittenHeader); err == nil && why != "" {
		return errors.New(why)
	}
	return err
}

func printResult(out io.Writer, body []byte, host string) error {
	var results [1]json.RawMessage
	if err := json.Unmarshal(body, &results); err != nil {
		return fmt.Errorf("%s did not answer as ksim does: %w", host, err)
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(results[0])
}
