package timeline

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

//go:embed page/*.html page/*.css page/*.js
var sources embed.FS

// joined returns the page's files of one type as one. The modules share a scope then, and need no imports.
func joined(pattern string) string {
	var text strings.Builder
	names, _ := fs.Glob(sources, "page/"+pattern) // the pattern is valid
	for _, name := range names {
		content, _ := sources.ReadFile(name) // it was just listed
		for line := range strings.Lines(string(content)) {
			if !strings.HasPrefix(line, "import ") {
				text.WriteString(strings.TrimRight(line, "\r\n") + "\n") // a browser hashes it without carriage returns
			}
		}
	}
	return text.String()
}

func digest(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// writePage lets the page run its own script and style and nothing else, and connect only as told.
func writePage(w io.Writer, connect string, snapshots []*Snapshot) error {
	runs := make([]*run, len(snapshots))
	for i, s := range snapshots {
		runs[i] = s.data()
	}
	script, style := joined("*.js")+"start();\n", joined("*.css")
	policy := fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; img-src data:; connect-src %s; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'",
		digest(script), digest(style), connect)
	before, after, _ := strings.Cut(joined("index.html"), "{{runs}}")
	fill := strings.NewReplacer("{{policy}}", policy, "{{style}}", style, "{{script}}", script)
	if _, err := io.WriteString(w, fill.Replace(before)); err != nil {
		return err
	}
	if err := json.NewEncoder(w).Encode(runs); err != nil { // it escapes each <, so no text can end the element
		return err
	}
	_, err := io.WriteString(w, fill.Replace(after))
	return err
}

// Write writes a page that holds one run or several.
func Write(w io.Writer, snapshots ...*Snapshot) error { return writePage(w, "'none'", snapshots) }

// WriteFile is Write to a file, whose folder it creates if need be.
func WriteFile(path string, snapshots ...*Snapshot) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(Write(file, snapshots...), file.Close())
}

// WriteLive writes the page that reads a running cluster from the endpoint which serves it.
func WriteLive(w io.Writer, snapshots ...*Snapshot) error { return writePage(w, "'self'", snapshots) }

// WriteJSON writes what the live page reads.
func (s *Snapshot) WriteJSON(w io.Writer) error { return json.NewEncoder(w).Encode(s.data()) }
