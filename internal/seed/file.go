package seed

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/ksim/ksim/internal/textfile"
)

// Formats are the names that a Format may have. The first two are the same.
var Formats = []string{"json", "jsonl", "csv", "console", "text"}

// Format is what the user has said about a file.
type Format struct {
	// Name is one of Formats, or empty to go by the file's name.
	Name string
	// Print lists what the console consumer has printed besides values, and Separator is its key.separator.
	Print     []string
	Separator string
}

// File is the records of a seed file, all of which were checked.
type File struct {
	// Lines are values or, if JSON is set, what ParseJSON takes.
	Lines []string
	JSON  bool
}

// lineError is a fault at one line of a file.
type lineError struct {
	line int
	error
}

// ReadFile reads a seed file.
func ReadFile(path string, format Format) (File, error) {
	if format.Name != "console" && (format.Print != nil || format.Separator != "") {
		return File{}, errors.New("print and separator go with format=console")
	}
	text, err := textfile.ReadFile(path)
	if err != nil {
		return File{}, err
	}
	file, err := parseFile(text, strings.ToLower(filepath.Ext(path)), format)
	if at, ok := errors.AsType[lineError](err); ok {
		return File{}, fmt.Errorf("%s:%d: %w", path, at.line, at.error)
	}
	if err == nil && len(file.Lines) == 0 {
		err = fmt.Errorf("%s holds no records", path)
	}
	return file, err
}

var formatOfSuffix = map[string]string{".jsonl": "json", ".ndjson": "json", ".json": "json", ".csv": "csv"}

func parseFile(text, suffix string, format Format) (file File, err error) {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	name, stated := cmp.Or(format.Name, formatOfSuffix[suffix]), format.Name != ""
	if name == "" && suffix == ".tsv" && hasTabbedHeader(text) {
		name = "csv"
	}
	for i := range lines {
		if name == "json" || name == "jsonl" {
			lines[i] = spellKcatBytes(lines[i])
		}
		if err := textfile.CheckLine(lines[i]); err != nil {
			return file, lineError{i + 1, fmt.Errorf("%w, or give binary data in base64, in a file of JSON", err)}
		}
	}
	if !stated {
		if err := refuseConsole(lines); err != nil {
			return file, err
		}
	}
	switch file.JSON = true; name {
	case "json", "jsonl":
		file.Lines, err = readJSON(strings.Join(lines, "\n"))
	case "csv":
		file.Lines, err = readCSV(text, stated)
	case "console":
		file.Lines, err = readConsole(lines, format)
	default:
		file.JSON = false
		for _, line := range lines {
			if !isBlank(line) {
				file.Lines = append(file.Lines, line)
			}
		}
	}
	return file, err
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// LooksDumped reports a record whose value is itself a line of a dump, as when a dump was read as text.
func LooksDumped(r Record) bool {
	if r.Dumped || !bytes.Contains(r.Value, []byte(`"offset"`)) {
		return false
	}
	inner, err := ParseJSON(string(r.Value))
	return err == nil && inner.Dumped
}
