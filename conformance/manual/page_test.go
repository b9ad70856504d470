//go:build adoption

package manual

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// page is a Markdown file.
type page struct {
	path           string
	blocks         []block
	links, anchors []string
}

// block is a block of code. An indented one has no language, so nothing runs it.
type block struct {
	line     int
	language string
	marks    map[string]string
	text     string
}

func (b block) has(mark string) bool {
	_, ok := b.marks[mark]
	return ok
}

var (
	markPattern = regexp.MustCompile(`(\w+)(?:="([^"]*)"|=(\S*))?`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func readPage(path string) (*page, error) {
	source, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	p := &page{path: path}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	return p, ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			p.add(node, source)
		}
		return ast.WalkContinue, nil
	})
}

func (p *page) add(node ast.Node, source []byte) {
	switch node := node.(type) {
	case *ast.Link:
		p.links = append(p.links, string(node.Destination))
	case *ast.Image:
		p.links = append(p.links, string(node.Destination))
	case *ast.Heading: // spelled as GitHub does
		title := notInAnchor.ReplaceAllString(string(node.Lines().Value(source)), "")
		p.anchors = append(p.anchors, strings.ReplaceAll(strings.ToLower(title), " ", "-"))
	case *ast.CodeBlock:
		p.blocks = append(p.blocks, blockOf(node, source, ""))
	case *ast.FencedCodeBlock:
		info := ""
		if node.Info != nil {
			info = string(node.Info.Segment.Value(source))
		}
		p.blocks = append(p.blocks, blockOf(node, source, info))
	}
}

func blockOf(node ast.Node, source []byte, info string) block {
	language, marks, _ := strings.Cut(info, " ")
	b := block{language: language, marks: map[string]string{}, text: string(node.Lines().Value(source))}
	if node.Lines().Len() > 0 {
		b.line = bytes.Count(source[:node.Lines().At(0).Start], []byte("\n"))
	}
	for _, mark := range markPattern.FindAllStringSubmatch(marks, -1) {
		b.marks[mark[1]] = mark[2] + mark[3]
	}
	return b
}

// checkLink follows a link within the checkout. Others would need the network.
func (p *page) checkLink(link string) error {
	address, err := url.Parse(link)
	if err != nil || address.IsAbs() {
		return err
	}
	target := p.path
	if address.Path != "" {
		target = filepath.Join(filepath.Dir(p.path), address.Path)
	}
	if _, err := os.Stat(target); err != nil || address.Fragment == "" {
		return err
	}
	linked, err := readPage(target)
	if err == nil && !slices.Contains(linked.anchors, address.Fragment) {
		err = fmt.Errorf("there is no such heading, only %v", linked.anchors)
	}
	return err
}
