package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"
)

var promisedPackages = []string{"broker", "faults", "audit", "registry", "check", "scenarios", "scenarios/explore"}

func goLines(t *testing.T) (lines []string) {
	for _, pkg := range promisedPackages {
		for _, path := range sources(t, pkg) {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			for _, declaration := range file.Decls {
				for _, line := range declared(declaration) {
					lines = append(lines, pkg+": "+line)
				}
			}
		}
	}
	return lines
}

func declared(declaration ast.Decl) (lines []string) {
	if f, ok := declaration.(*ast.FuncDecl); ok {
		name, exported := "func "+f.Name.Name, f.Name.IsExported()
		if f.Recv != nil {
			receiver := spelled(f.Recv.List[0].Type)
			name, exported = "method ("+receiver+") "+f.Name.Name, exported && token.IsExported(strings.TrimPrefix(receiver, "*"))
		}
		if !exported {
			return nil
		}
		return []string{name + strings.TrimPrefix(spelled(f.Type), "func")}
	}
	group := declaration.(*ast.GenDecl)
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			if spec.Name.IsExported() {
				lines = append(lines, typeLines(spec)...)
			}
		case *ast.ValueSpec:
			lines = append(lines, valueLines(group.Tok, spec)...)
		}
	}
	return lines
}

func valueLines(keyword token.Token, spec *ast.ValueSpec) (lines []string) {
	for i, name := range spec.Names {
		line := keyword.String() + " " + name.Name
		if spec.Type != nil {
			line += " " + spelled(spec.Type)
		}
		if keyword == token.CONST && i < len(spec.Values) {
			line += " = " + spelled(spec.Values[i])
		}
		if name.IsExported() {
			lines = append(lines, line)
		}
	}
	return lines
}

func typeLines(spec *ast.TypeSpec) []string {
	heading := "type " + spec.Name.Name
	var members *ast.FieldList
	switch t := spec.Type.(type) {
	case *ast.StructType:
		heading, members = heading+" struct", t.Fields
	case *ast.InterfaceType:
		heading, members = heading+" interface", t.Methods
	default:
		return []string{heading + " " + spelled(t)}
	}
	lines := []string{heading}
	for _, member := range members.List {
		if member.Names == nil {
			lines = append(lines, heading+", embeds "+spelled(member.Type))
		}
		for _, name := range member.Names {
			if name.IsExported() {
				lines = append(lines, heading+", "+name.Name+" "+spelled(member.Type))
			}
		}
	}
	return lines
}

// spelled prints a type or a value without the names of parameters, on which no caller depends.
func spelled(expression ast.Expr) string {
	for node := range ast.Preorder(expression) {
		if signature, ok := node.(*ast.FuncType); ok {
			unname(signature.Params)
			unname(signature.Results)
		}
	}
	return types.ExprString(expression)
}

func unname(parameters *ast.FieldList) {
	if parameters == nil {
		return
	}
	var each []*ast.Field
	for _, parameter := range parameters.List {
		for range max(1, len(parameter.Names)) {
			each = append(each, &ast.Field{Type: parameter.Type})
		}
	}
	parameters.List = each
}
