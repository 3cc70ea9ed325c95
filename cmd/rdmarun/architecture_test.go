package main

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite testdata/exported.txt")

// leaves may be imported by any part.
var leaves = []string{"source", "value", "yamlfile", "record", "hostlist", "lists", "printable", "waivers", "vault", "secret", "program", "runspec"}

// mayImport holds the direction of imports between the parts of the product.
var mayImport = map[string][]string{
	"rdmarun":   {"playbooks", "rdma", "inventory", "tasks", "transport", "report", "manual", "adhoc", "ansiblecfg", "slurm", "hostspec"},
	"playbooks": {"module", "jinja", "inventory", "transport", "hostspec"},
	"tasks":     {"module", "rdma", "jinja", "transport", "slurm", "hostspec"},
	"module":    {"jinja", "transport", "slurm", "hostspec"},
	"slurm":     {"transport"},
	"adhoc":     {"module", "transport"},
	"manual":    {"module"},
	"inventory": {"jinja", "slurm", "hostspec"},
	"hostspec":  {"slurm"},
	"report":    {"rdma"},
}

// scaffolding serves the demo and the tests, and may import anything.
var scaffolding = []string{"rdmasim", "sim", "lab", "bench", "sshserver"}

func partOf(dir string) string {
	dir = strings.TrimPrefix(strings.TrimPrefix(dir, "internal/"), "cmd/")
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

// Every exported name outside internal/ is promised to all later releases.
func TestExportedNamesAreThoseListed(t *testing.T) {
	var names []string
	eachSource(t, func(dir string, file *ast.File) {
		if strings.Contains(dir, "internal") || file.Name.Name == "main" || !ast.FileExports(file) {
			return
		}
		for _, declaration := range file.Decls {
			for _, name := range declaredNames(declaration) {
				names = append(names, dir+"."+name+"\n")
			}
		}
	})
	slices.Sort(names)
	const list = "testdata/exported.txt"
	if *update {
		if err := os.WriteFile(list, []byte(strings.Join(names, "")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	listed, err := os.ReadFile(list)
	if diff := cmp.Diff(slices.Collect(strings.Lines(string(listed))), names); diff != "" {
		t.Errorf("the exported names differ from %s (%v):\n%s", list, err, diff)
	}
}

// A signature or field that names an internal type would promise that type too.
func TestPackageReportShowsNoInternalType(t *testing.T) {
	eachSource(t, func(dir string, file *ast.File) {
		if dir != "report" {
			return
		}
		internal := map[string]bool{}
		for _, spec := range file.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			internal[filepath.Base(imported)] = strings.HasPrefix(imported, "rdmarun/internal/")
		}
		ast.FileExports(file)
		for _, declaration := range file.Decls {
			names := declaredNames(declaration)
			ast.Inspect(declaration, func(node ast.Node) bool {
				if used, ok := node.(*ast.SelectorExpr); ok && len(names) > 0 && internal[types.ExprString(used.X)] && used.Sel.Name != "Sealed" {
					t.Errorf("report.%s shows %s", names[0], types.ExprString(used))
				}
				_, isBody := node.(*ast.BlockStmt)
				return !isBody
			})
		}
	})
}

func declaredNames(declaration ast.Decl) (names []string) {
	owner := ""
	ast.Inspect(declaration, func(node ast.Node) bool {
		var declared []*ast.Ident
		switch node := node.(type) {
		case *ast.FuncDecl:
			if node.Recv != nil {
				owner = strings.TrimPrefix(types.ExprString(node.Recv.List[0].Type), "*") + "."
			}
			if owner == "" || ast.IsExported(owner) {
				declared = []*ast.Ident{node.Name}
			}
		case *ast.TypeSpec:
			names, owner = append(names, node.Name.Name), node.Name.Name+"."
			return true
		case *ast.ValueSpec:
			declared = node.Names
		case *ast.Field:
			declared = node.Names
		default:
			return true
		}
		for _, name := range declared {
			names = append(names, owner+name.Name)
		}
		return false
	})
	return names
}
