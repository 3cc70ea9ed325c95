package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rdmarun/internal/finding"
)

// leaves may be imported by any part.
var leaves = []string{"text", "lists", "memory", "account", "value", "yamlfile", "vault", "program", "record", "finding"}

// mayImport holds the direction of imports between the parts of the product.
var mayImport = map[string][]string{
	"rdmarun":   {"playbooks", "rdma", "inventory", "tasks", "transport", "report", "manual", "exec", "ansiblecfg", "slurm"},
	"playbooks": {"rdma", "module", "jinja", "inventory", "transport", "ansiblecfg", "slurm"},
	"tasks":     {"module", "rdma", "jinja", "transport", "slurm", "inventory"},
	"module":    {"rdma", "jinja", "transport", "slurm", "inventory"},
	"slurm":     {"transport"},
	"exec":      {"module", "transport"},
	"manual":    {"module"},
	"inventory": {"jinja", "slurm"},
	"report":    {"rdma"},
}

// scaffolding serves the demo and the tests, and may import anything.
var scaffolding = []string{"rdmasim", "sim", "dev"}

func partOf(dir string) string {
	dir = strings.TrimPrefix(strings.TrimPrefix(dir, "internal/"), "cmd/")
	for _, group := range []string{"ansible/", "cli/"} {
		dir = strings.TrimPrefix(dir, group)
	}
	part, _, _ := strings.Cut(dir, "/")
	return part
}

// eachSource visits every Go file of the product, with its folder.
func eachSource(t *testing.T, visit func(dir string, file *ast.File)) {
	t.Helper()
	const root = "../.."
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, _ fs.DirEntry, err error) error {
		dir := filepath.Dir(path)
		isTest := strings.HasSuffix(path, "_test.go") || dir == "internal/module/moduletest"
		if err != nil || filepath.Ext(path) != ".go" || isTest || slices.Contains(scaffolding, partOf(dir)) {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, path), nil, parser.SkipObjectResolution)
		if err == nil {
			visit(dir, file)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestImportsGoOneWay(t *testing.T) {
	eachSource(t, func(dir string, file *ast.File) {
		allowed := slices.Concat(leaves, mayImport[partOf(dir)], []string{partOf(dir)})
		for _, spec := range file.Imports {
			if imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "rdmarun/"); ours && !slices.Contains(allowed, partOf(imported)) {
				t.Errorf("%s imports %s", dir, imported)
			}
		}
	})
}

// A code that is written as text would pass the table of findings by.
func TestFindingCodesComeFromTheTable(t *testing.T) {
	// These words also name patterns.
	patterns := []string{`"incast"`, `"bisection"`}
	eachSource(t, func(dir string, file *ast.File) {
		ast.Inspect(file, func(node ast.Node) bool {
			if literal, ok := node.(*ast.BasicLit); ok && dir != "internal/finding" && partOf(dir) != "report" && !slices.Contains(patterns, literal.Value) {
				if _, err := finding.Parse(strings.Trim(literal.Value, `"`), finding.Check|finding.Topology|finding.Test); err == nil {
					t.Errorf("%s writes the code %s as text", dir, literal.Value)
				}
			}
			return true
		})
	})
}
