package seed

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
)

// readJSON reads one array, or objects that follow each other on any number of lines.
func readJSON(text string) ([]string, error) {
	s := jsonScanner{text: text}
	var err error
	if s.skip("[") {
		err = s.readArray()
	}
	for err == nil && s.more() {
		err = s.readValue(false)
	}
	if err != nil {
		return nil, lineError{strings.Count(text[:s.at], "\n") + 1, err}
	}
	if s.dumped {
		for _, i := range s.bare {
			s.lines[i] = `{"value":null,` + s.lines[i][1:]
		}
	}
	return s.lines, nil
}

type jsonScanner struct {
	text  string
	at    int
	lines []string
	// dumped says that the file is a dump. There, the lines in bare are records with neither key nor value, which
	// rpk leaves out. In any other file they are values.
	dumped bool
	bare   []int
}

// more skips white space, and reports whether anything follows.
func (s *jsonScanner) more() bool {
	s.at = len(s.text) - len(strings.TrimLeftFunc(s.text[s.at:], unicode.IsSpace))
	return s.at < len(s.text)
}

func (s *jsonScanner) skip(mark string) bool {
	if !s.more() || !strings.HasPrefix(s.text[s.at:], mark) {
		return false
	}
	s.at += len(mark)
	return true
}

func (s *jsonScanner) readArray() error {
	for !s.skip("]") {
		if len(s.lines) > 0 && !s.skip(",") {
			return errors.New("a comma or the ] that ends the array must come here")
		}
		s.more()
		if err := s.readValue(true); err != nil {
			return err
		}
	}
	if s.more() {
		return errors.New("nothing may follow the array; to store each line as it is, use format=text")
	}
	return nil
}

// readValue leaves the scanner at the value's start if it fails.
func (s *jsonScanner) readValue(inArray bool) error {
	var raw json.RawMessage
	if err := json.NewDecoder(strings.NewReader(s.text[s.at:])).Decode(&raw); err != nil {
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the file ends too soon")
		}
		return fmt.Errorf("each record must be one JSON object, or use format=text: %w", err)
	}
	line := string(raw)
	if strings.Contains(line, "\n") { // indentation belongs to the file, and not to the record
		var compact bytes.Buffer
		_ = json.Compact(&compact, raw) // it has just been decoded
		line = compact.String()
	}
	if inArray && line[0] != '{' {
		line = `{"value":` + line + `}`
	}
	r, err := ParseJSON(line)
	if err != nil {
		return err
	}
	if s.dumped = s.dumped || r.Dumped; string(r.Value) == line && isBareDump(line) {
		s.bare = append(s.bare, len(s.lines))
	}
	s.lines, s.at = append(s.lines, line), s.at+len(raw)
	return nil
}

func isBareDump(line string) bool {
	if !strings.Contains(line, `"offset"`) {
		return false
	}
	o, err := parseObject([]byte(line))
	if err != nil || !o.hasPlace() {
		return false
	}
	_, err = o.record()
	return err == nil
}
