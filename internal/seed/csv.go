package seed

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const headerColumn = "header."

var errNoHeader = errors.New("the first row must name the columns, and has none named key or value; give " +
	"format=csv to store each later row as a JSON object, or format=text to store each line as it is")

// laterHeader finds the header of a table that has a title.
var laterHeader = regexp.MustCompile(`(?im)\n"?key"?[,;\t|] *"?value"?([,;\t|]|$)`)

var quotedCell = regexp.MustCompile(`(?m)(^|\t)"`)

// table is a CSV file's header.
type table struct {
	// written holds the columns' names as they stand, and names as fieldName gives them.
	written, names []string
	// dumped says that it has the columns topic, partition and offset.
	dumped bool
}

// readCSV reads a table with a header. Only a column named key or value shows that the first row is one, so any other
// table needs a stated format.
func readCSV(text string, stated bool) (lines []string, err error) {
	rows := newRows(text)
	var t *table
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return lines, nil
		}
		if at, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, lineError{at.StartLine, fmt.Errorf(`%w; put such a cell in quotes, and double each " in it`, at.Err)}
		}
		number, _ := rows.FieldPos(0)
		switch {
		case isBlank(strings.Join(row, "")):
		case t == nil && strings.HasPrefix(row[0], "sep="):
		case t == nil:
			t, err = newTable(row, stated)
		default:
			var r Record
			r, err = t.record(row)
			lines = append(lines, LineOf(r).String())
		}
		if errors.Is(err, errNoHeader) && laterHeader.MatchString(text) {
			err = errors.New("the first row must name the columns; delete the lines above the one that does")
		}
		if err != nil {
			return nil, lineError{number, err}
		}
	}
}

// hasTabbedHeader reports whether the first line names a column key or value.
func hasTabbedHeader(text string) bool {
	first, _, _ := strings.Cut(strings.TrimLeft(text, " \n"), "\n")
	return slices.ContainsFunc(strings.Split(first, "\t"), func(cell string) bool {
		name := fieldName(strings.Trim(cell, `"`))
		return name == "key" || name == "value"
	})
}

// newRows takes the separator that the first line has most of. That serves for Excel's line sep=; too.
func newRows(text string) *csv.Reader {
	rows := csv.NewReader(strings.NewReader(text))
	rows.FieldsPerRecord = -1
	first, _, _ := strings.Cut(strings.TrimLeft(text, " \n"), "\n")
	rows.Comma = slices.MaxFunc([]rune{',', ';', '\t', '|'}, func(a, b rune) int {
		return strings.Count(first, string(a)) - strings.Count(first, string(b))
	})
	rows.TrimLeadingSpace = rows.Comma != '\t' && strings.Contains(first, string(rows.Comma)+" ")
	// Most writers of tabs put no cell in quotes, and leave those in it as they are.
	rows.LazyQuotes = rows.Comma == '\t' && !quotedCell.MatchString(text)
	return rows
}

func newTable(header []string, stated bool) (*table, error) {
	t := &table{}
	for _, cell := range header {
		name := fieldName(cell)
		if name != "" && t.has(name) && !strings.HasPrefix(name, headerColumn) {
			return nil, fmt.Errorf("two columns are named %.200q; the first row must name the columns", cell)
		}
		t.written, t.names = append(t.written, strings.TrimSpace(cell)), append(t.names, name)
	}
	t.dumped = t.has("topic") && t.has("partition") && t.has("offset")
	if !stated && !t.has("key") && !t.has("value") {
		return nil, errNoHeader
	}
	if !t.has("value") && !slices.ContainsFunc(t.names, func(name string) bool {
		return !t.isOfRecord(name) && !slices.Contains([]string{"", "partition", "timestamp", "headers"}, name)
	}) {
		return nil, errors.New("no column holds the records' values; name one value")
	}
	for i, name := range t.names {
		if t.has("value") && name != "" && !t.isOfRecord(name) {
			return nil, fmt.Errorf("column %.200q: beside value, a table has only key, partition, timestamp, headers "+
				"and header.NAME; rename value to store all columns as a JSON object", t.written[i])
		}
	}
	return t, nil
}

func (t *table) has(name string) bool { return slices.Contains(t.names, name) }

// isOfRecord tells the columns that describe a record from those that make up its value.
func (t *table) isOfRecord(name string) bool {
	switch name {
	case "key", "value":
		return true
	case "partition", "timestamp", "headers":
		return t.has("value")
	case "topic", "offset":
		return t.has("value") && t.dumped
	}
	return strings.HasPrefix(name, headerColumn)
}

func (t *table) record(row []string) (Record, error) {
	r := Record{Dumped: t.dumped && t.has("value")}
	// Spreadsheets add and drop empty cells at the end of a row, but only under columns without a name.
	if missing := t.names[min(len(row), len(t.names)):]; strings.Join(missing, "") != "" {
		return r, fmt.Errorf("the row has %d cells, and the header %d", len(row), len(t.names))
	}
	var fields []string
	for i, cell := range row {
		switch {
		case i >= len(t.names) || t.names[i] == "":
			if i > 0 && !isBlank(cell) { // the first may be a data frame's index
				return r, fmt.Errorf("cell %d is under no column's name; put a cell that holds the separator in quotes", i+1)
			}
		case !t.isOfRecord(t.names[i]):
			fields = append(fields, marshal(t.written[i])+":"+marshal(cell))
		default:
			if err := t.set(&r, i, cell); err != nil {
				return r, fmt.Errorf("column %.200q: %w", t.written[i], err)
			}
		}
	}
	if !t.has("value") {
		r.Value = []byte("{" + strings.Join(fields, ",") + "}")
	}
	return r, nil
}

func (t *table) set(r *Record, column int, cell string) error {
	switch name := t.names[column]; {
	case name == "value":
		r.Value = append([]byte{}, cell...)
	case cell == "":
	case name == "key":
		r.Key = []byte(cell)
	case name == "partition":
		return r.setPartition(strings.TrimSpace(cell))
	case name == "timestamp":
		return r.setTimestamp(strings.TrimSpace(cell))
	case name == "headers":
		headers, err := parseHeaders([]byte(cell))
		r.Headers = append(r.Headers, headers...)
		return err
	case strings.HasPrefix(name, headerColumn):
		r.Headers = append(r.Headers, kmsg.Header{Key: t.written[column][len(headerColumn):], Value: []byte(cell)})
	}
	return nil
}
