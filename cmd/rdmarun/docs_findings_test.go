package main

import (
	"go/ast"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	markdown "github.com/yuin/goldmark/ast"
	table "github.com/yuin/goldmark/extension/ast"
)

func TestManualExplainsEveryFinding(t *testing.T) {
	t.Parallel()
	findings := readPage(t, "docs/findings.md")
	var listed []string
	for _, row := range nodesOf[*table.TableRow](findings.tree) {
		for _, code := range nodesOf[*markdown.CodeSpan](row.FirstChild()) {
			listed = append(listed, findings.textOf(code))
		}
		if findings.textOf(row.LastChild()) == "" {
			t.Errorf("a row after %v has no fix", listed[max(len(listed)-1, 0):])
		}
	}
	slices.Sort(listed)
	if diff := cmp.Diff(codesInSource(t), listed); diff != "" {
		t.Errorf("the codes of the source (-) and of %s (+) differ:\n%s", findings.path, diff)
	}
}

// codeName matches what the source calls a field, parameter, constant or function that carries a finding's code.
var codeName = regexp.MustCompile(`^[cC]ode([A-Z]|$)|Code$`)

func isCodeName(expr ast.Expr) bool {
	switch expr := expr.(type) {
	case *ast.Ident:
		return codeName.MatchString(expr.Name)
	case *ast.SelectorExpr:
		return isCodeName(expr.Sel)
	case *ast.CallExpr:
		return isCodeName(expr.Fun)
	}
	return false
}

// codesInSource returns the literals that flow into anything named as a code.
// Whatever else flows there must be named as a code too, so that none escapes.
func codesInSource(t *testing.T) []string {
	t.Helper()
	var files []*ast.File
	eachSource(t, func(dir string, file *ast.File) {
		knowsRecords := slices.ContainsFunc(file.Imports, func(spec *ast.ImportSpec) bool { return strings.HasSuffix(spec.Path.Value, `/record"`) })
		if partOf(dir) == "rdma" || partOf(dir) == "record" || knowsRecords && slices.Contains([]string{"tasks", "playbooks", "module"}, partOf(dir)) {
			files = append(files, file)
		}
	})
	places := codePlaces{positions: map[string]int{}}
	for _, file := range files {
		places.within = file.Name.Name
		ast.Inspect(file, places.learn)
	}
	codes := map[string]bool{}
	for _, file := range files {
		places.within = file.Name.Name
		ast.Inspect(file, func(node ast.Node) bool {
			for _, expr := range places.flowingIn(node) {
				if literal, ok := expr.(*ast.BasicLit); ok {
					code, _ := strconv.Unquote(literal.Value)
					codes[code] = true
				} else if !isCodeName(expr) {
					t.Errorf("package %s puts %s where a finding's code goes: name it as a code, or that place as none", file.Name, types.ExprString(expr))
				}
			}
			return true
		})
	}
	delete(codes, "")
	return slices.Sorted(maps.Keys(codes))
}

type codePlaces struct {
	// positions has the code's place among a function's parameters or a struct's fields, by package.name.
	positions map[string]int
	within    string
}

func (p codePlaces) learn(node ast.Node) bool {
	var name *ast.Ident
	var fields []*ast.Field
	switch node := node.(type) {
	case *ast.FuncDecl:
		name, fields = node.Name, node.Type.Params.List
	case *ast.TypeSpec:
		if structure, ok := node.Type.(*ast.StructType); ok {
			name, fields = node.Name, structure.Fields.List
		}
	}
	var names []*ast.Ident
	for _, field := range fields {
		if names = append(names, field.Names...); field.Names == nil {
			names = append(names, ast.NewIdent("_"))
		}
	}
	if i := slices.IndexFunc(names, func(name *ast.Ident) bool { return isCodeName(name) }); i >= 0 {
		p.positions[p.within+"."+name.Name] = i
	}
	return true
}

func (p codePlaces) among(callee ast.Expr, given []ast.Expr) []ast.Expr {
	name := types.ExprString(callee)
	i, ok := p.positions[name]
	if !ok {
		i, ok = p.positions[p.within+"."+name[strings.LastIndex(name, ".")+1:]]
	}
	if ok && i < len(given) {
		if _, keyed := given[i].(*ast.KeyValueExpr); !keyed {
			return given[i : i+1]
		}
	}
	return nil
}

func (p codePlaces) inLiteral(literal *ast.CompositeLit) (codes []ast.Expr) {
	if list, ok := literal.Type.(*ast.ArrayType); ok {
		for _, element := range literal.Elts {
			if element, ok := element.(*ast.CompositeLit); ok {
				codes = append(codes, p.among(list.Elt, element.Elts)...)
			}
		}
	} else if literal.Type != nil {
		codes = p.among(literal.Type, literal.Elts)
	}
	return codes
}

func assignedCodes[T ast.Expr](names []T, values []ast.Expr) (codes []ast.Expr) {
	for i, name := range names {
		if isCodeName(name) && len(values) > 0 {
			codes = append(codes, values[min(i, len(values)-1)])
		}
	}
	return codes
}

func (p codePlaces) flowingIn(node ast.Node) (codes []ast.Expr) {
	switch node := node.(type) {
	case *ast.KeyValueExpr:
		return assignedCodes([]ast.Expr{node.Key}, []ast.Expr{node.Value})
	case *ast.AssignStmt:
		return assignedCodes(node.Lhs, node.Rhs)
	case *ast.ValueSpec:
		return assignedCodes(node.Names, node.Values)
	case *ast.CallExpr:
		return p.among(node.Fun, node.Args)
	case *ast.CompositeLit:
		return p.inLiteral(node)
	case *ast.FuncDecl:
		ast.Inspect(node, func(inner ast.Node) bool {
			if statement, ok := inner.(*ast.ReturnStmt); ok {
				codes = append(codes, statement.Results...)
			}
			_, isClosure := inner.(*ast.FuncLit)
			return isCodeName(node.Name) && !isClosure
		})
	}
	return codes
}
