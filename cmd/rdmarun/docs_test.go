package main

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"rdmarun/internal/cli/manual"
	"rdmarun/internal/lists"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

const repository = "../.."

// page is a Markdown file of the manual.
type page struct {
	// path starts at the repository's root.
	path   string
	source []byte
	tree   ast.Node
}

func readPages(t *testing.T) (pages []page) {
	t.Helper()
	paths, err := filepath.Glob(repository + "/docs/*.md")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	for _, path := range append(paths, repository+"/README.md") {
		pages = append(pages, readPage(t, strings.TrimPrefix(path, repository+"/")))
	}
	return pages
}

func readPage(t *testing.T, path string) page {
	t.Helper()
	source, err := os.ReadFile(filepath.Join(repository, path))
	if err != nil {
		t.Fatal(err)
	}
	return page{path, source, goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))}
}

// nodesOf returns the nodes of one kind below root, in order.
func nodesOf[T ast.Node](root ast.Node) (nodes []T) {
	for child := root.FirstChild(); child != nil; child = child.NextSibling() {
		if node, ok := child.(T); ok {
			nodes = append(nodes, node)
		}
		nodes = append(nodes, nodesOf[T](child)...)
	}
	return nodes
}

func (p page) textOf(node ast.Node) (words string) {
	for _, piece := range nodesOf[*ast.Text](node) {
		words += string(piece.Value(p.source))
	}
	return words
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)

// anchors are named as GitHub and GitLab name them.
func (p page) anchors() (anchors []string) {
	seen := map[string]int{}
	for _, heading := range nodesOf[*ast.Heading](p.tree) {
		anchor := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(p.textOf(heading)), ""), " ", "-")
		if seen[anchor]++; seen[anchor] > 1 {
			anchor += "-" + strconv.Itoa(seen[anchor]-1)
		}
		anchors = append(anchors, anchor)
	}
	return anchors
}

func (p page) relativeLinks() (links []string) {
	for _, link := range nodesOf[*ast.Link](p.tree) {
		links = append(links, string(link.Destination))
	}
	for _, image := range nodesOf[*ast.Image](p.tree) {
		links = append(links, string(image.Destination))
	}
	return slices.DeleteFunc(links, func(link string) bool { return strings.HasPrefix(link, "https://") })
}

func TestManualLinksResolve(t *testing.T) {
	t.Parallel()
	pages, anchors := append(readPages(t), readPage(t, "CHANGELOG.md")), map[string][]string{}
	for _, p := range pages {
		anchors[p.path] = p.anchors()
	}
	for _, p := range pages {
		for _, link := range p.relativeLinks() {
			target := p.path
			file, anchor, hasAnchor := strings.Cut(link, "#")
			if file != "" {
				target = filepath.Join(filepath.Dir(p.path), file)
			}
			if _, err := os.Stat(filepath.Join(repository, target)); err != nil || hasAnchor && !slices.Contains(anchors[target], anchor) {
				t.Errorf("%s: the link to %s leads nowhere", p.path, link)
			}
		}
	}
}

func TestManualPagesAreAllInTheReadme(t *testing.T) {
	t.Parallel()
	links := readPage(t, "README.md").relativeLinks()
	for _, p := range readPages(t) {
		if p.path != "README.md" && !slices.Contains(links, p.path) {
			t.Errorf("the table in README.md lacks %s", p.path)
		}
	}
}

var update = flag.Bool("update", false, "rewrite docs/commands.md")

func TestManualHasTheCommandReference(t *testing.T) {
	const path = repository + "/docs/commands.md"
	want := manual.CommandReference(describe(newApp(nil, nil)), flagGroups())
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	written, err := os.ReadFile(path)
	if diff := cmp.Diff(want, string(written)); diff != "" {
		t.Errorf("%s is out of date (%v): make generate\n%s", path, err, diff)
	}
}

// Messages, comments and examples name pages too, and no other test follows those.
func TestManualPagesThatTheSourceNamesExist(t *testing.T) {
	t.Parallel()
	named := regexp.MustCompile(`docs/[a-z-]+\.md`)
	err := filepath.WalkDir(repository, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !slices.Contains([]string{".go", ".sh", ".yaml"}, filepath.Ext(path)) || entry.IsDir() || strings.Contains(path, "testdata") {
			return err
		}
		source, err := os.ReadFile(path)
		for _, name := range named.FindAll(source, -1) {
			if _, err := os.Stat(filepath.Join(repository, string(name))); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestManualShowsEveryFolder(t *testing.T) {
	t.Parallel()
	architecture := readPage(t, "docs/architecture.md")
	for _, pattern := range []string{"*/*.go", "*/*/*.go", "internal/*/*/*.go"} {
		files, _ := fs.Glob(os.DirFS(repository), pattern) // the patterns are well formed
		for _, dir := range lists.Distinct(lists.Map(files, filepath.Dir)) {
			named := regexp.MustCompile(`[ /\n]` + filepath.Base(dir) + `[ /,;\n]`).Match(architecture.source)
			if !named && !strings.HasSuffix(dir, "test") && !strings.HasPrefix(dir, "internal/sim/") {
				t.Errorf("%s lacks the package %s", architecture.path, dir)
			}
		}
	}
}
