// Package textfile reads the text files that users write: scripts, seed files and settings.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes limits a file, and a body of steps.
const MaxBytes = 64 << 20

// ErrTooLarge refuses input past MaxBytes.
var ErrTooLarge = fmt.Errorf("it is larger than the limit of %d MiB", MaxBytes>>20)

// Read returns text in UTF-8, or in the encoding that its byte-order mark names, with \n line ends.
func Read(r io.Reader) (string, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxBytes+1))
	if err != nil {
		return "", err
	}
	if len(text) > MaxBytes {
		return "", ErrTooLarge
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), nil
}

// ReadFile is Read for a named file.
func ReadFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := Read(file)
	if err != nil {
		return "", fmt.Errorf("reading %s: %w", path, err)
	}
	return text, nil
}

// CheckLine refuses a line of a binary file, or of one in another encoding.
func CheckLine(line string) error {
	if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
		return errors.New("the line is not UTF-8 text; save the file as UTF-8")
	}
	return nil
}
