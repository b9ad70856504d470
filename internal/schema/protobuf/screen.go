package protobuf

import (
	"fmt"
	"strings"

	"github.com/bufbuild/protocompile/ast"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/ksim/ksim/internal/schema/source"
)

// maxNesting is for brackets, and for the parts of an option's name. Together they stay within source.MaxDepth.
const maxNesting = source.MaxDepth / 2

var errDeep = fmt.Errorf("nested deeper than the limit of %d", maxNesting)

// maxTokens is enough for some 15,000 fields.
const maxTokens = 100_000

var errManyTokens = fmt.Errorf("the schema has more than the limit of %d words, signs and comments", maxTokens)

// checkTokens comes before the parser, which needs up to a kilobyte for each token.
func checkTokens(text string) error {
	depth, tokens := 0, 0
	for i := 0; i < len(text); i++ {
		switch rest := text[i:]; {
		case rest[0] <= ' ' || i > 0 && isInWord(rest[0]) && isInWord(text[i-1]):
			continue
		case strings.HasPrefix(rest, "//"):
			line, _, _ := strings.Cut(rest, "\n")
			i += len(line)
		case strings.HasPrefix(rest, "/*"):
			comment, _, _ := strings.Cut(rest[2:], "*/")
			i += len(comment) + len("/**/") - 1
		case rest[0] == '"' || rest[0] == '\'':
			for i++; i < len(text) && text[i] != rest[0] && text[i] != '\n'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case strings.IndexByte("{[<", rest[0]) >= 0:
			if depth++; depth > maxNesting {
				return source.ErrorAt(text, i, "%v", errDeep)
			}
		case strings.IndexByte("}]>", rest[0]) >= 0:
			depth = max(depth-1, 0)
		}
		if tokens++; tokens > maxTokens {
			return errManyTokens
		}
	}
	return nil
}

func isInWord(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

var errLongName = fmt.Errorf("a name is longer than the limit of %d bytes", source.MaxName)

func checkNameLength(name protoreflect.FullName, _ proto.Message) error {
	if len(name) > source.MaxName {
		return errLongName
	}
	return nil
}

// screen applies the limits before anything joins names. It reports whether the text has the option map_entry, which
// protoc refuses and Confluent's Java serializer writes.
func screen(tree *ast.FileNode) (spellsOutMaps bool, err error) {
	scope := 0
	enter := func(n ast.Node) error {
		if scope += len(scopeName(n)); scope > source.MaxName {
			return reporter.Error(tree.NodeInfo(n), errLongName)
		}
		if name, ok := n.(*ast.OptionNameNode); ok {
			if len(name.Parts) > maxNesting {
				return reporter.Error(tree.NodeInfo(n), errDeep)
			}
			spellsOutMaps = spellsOutMaps || len(name.Parts) == 1 && name.Parts[0].Value() == "map_entry"
		}
		return nil
	}
	leave := func(n ast.Node) error {
		scope -= len(scopeName(n))
		return nil
	}
	err = ast.Walk(tree, &ast.SimpleVisitor{}, ast.WithBefore(enter), ast.WithAfter(leave))
	return spellsOutMaps, err
}

func scopeName(n ast.Node) string {
	switch n := n.(type) {
	case *ast.MessageNode:
		return n.Name.Val
	case *ast.GroupNode:
		return n.Name.Val
	case *ast.EnumNode:
		return n.Name.Val
	case *ast.ServiceNode:
		return n.Name.Val
	}
	return ""
}
