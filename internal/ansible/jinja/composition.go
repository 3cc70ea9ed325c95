package jinja

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/jinja/syntax"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/text/source"
)

func wholeFile(file *source.File) value.Template {
	return value.Template{Text: file.Text, At: source.Position{File: file, Line: 1, Column: 1}}
}

// readTemplate looks on the search path, then beside the outermost template.
func (j *evaluation) readTemplate(name string, root *source.File) (*source.File, error) {
	file, err := j.read("templates", name)
	if errors.Is(err, fs.ErrNotExist) && root != nil && !filepath.IsAbs(name) {
		if beside, besideErr := j.read("templates", filepath.Join(filepath.Dir(root.Path), name)); !errors.Is(besideErr, fs.ErrNotExist) {
			return beside, besideErr
		}
	}
	return file, err
}

// findTemplate reads the file that a tag names, or the first of several that exists.
func (e *evaluator) findTemplate(name any) (*value.Template, error) {
	names := []any{name}
	if several, ok := name.(*python.List); ok {
		names = several.Items()
	}
	err := fs.ErrNotExist
	for _, name := range names {
		var file *source.File
		if file, err = e.readTemplate(python.String(name), e.root.At.File); err == nil {
			return new(wholeFile(file)), nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return nil, err
}

// runFile runs another file in a frame of its own, and returns that frame.
func (e *evaluator) runFile(file *value.Template, withContext bool, f *frame, out *output) *frame {
	if !withContext {
		e, f = &evaluator{origin: e.within(nil), reading: e.reading, root: e.root}, nil
	}
	f = f.child()
	e.inFile(file, func() any {
		e.whole(e.parseFile(file), f, out)
		return nil
	})
	return f
}

func (e *evaluator) parseFile(file *value.Template) *syntax.Template {
	how := e.reading
	how.options.RawStrings = false
	return parse(file, how)
}

func (e *evaluator) include(s *syntax.Include, f *frame, out *output) {
	file, err := e.findTemplate(e.eval(s.Name, f))
	if err == nil {
		e.runFile(file, !s.WithoutContext, f, out)
	} else if !s.IgnoreMissing || !errors.Is(err, fs.ErrNotExist) {
		panic(python.Failf("include: %v", err))
	}
}

// imported is what a file defines at its top level.
type imported struct{ defined *frame }

func (imported) Kind() string { return "an imported template" }

func (i imported) Attribute(name string) (any, bool) {
	if strings.HasPrefix(name, "_") {
		return nil, false
	}
	return i.defined.assigned.Get(name)
}

func (e *evaluator) importFile(s *syntax.Import, f *frame) {
	file, err := e.findTemplate(e.eval(s.Name, f))
	if err != nil {
		panic(python.Failf("import: %v", err))
	}
	module := imported{e.runFile(file, s.WithContext, f, &output{})}
	if s.As != "" {
		f.assigned.Set(s.As, module)
	}
	for _, member := range s.Members {
		found, ok := module.Attribute(member.Name)
		if !ok {
			missing := python.Undefinedf("%s does not define %q", file.At.File.Path, member.Name)
			found = locate(missing.Suggesting(member.Name, module.defined.assigned.Names), e.source, member.Offset())
		}
		f.assigned.Set(member.As, found)
	}
}

// page is a template together with those that it extends. It is the variable self.
type page struct {
	evaluator *evaluator
	top       *frame
	blocks    map[string][]block // each name's definitions, the overriding one first
	parent    *value.Template    // the file to run when the present one ends
}

type block struct {
	*syntax.Block
	file *value.Template
}

// whole runs a template, then the one that it extends.
func (e *evaluator) whole(tree *syntax.Template, f *frame, out *output) {
	if tree.Blocks == nil && !tree.Extends {
		e.execute(tree.Body, f, out)
		return
	}
	f.hold()
	f.page = &page{evaluator: e, top: f, blocks: map[string][]block{}}
	f.page.run(tree, out)
}

func (p *page) run(tree *syntax.Template, out *output) {
	e, wasMuted := p.evaluator, out.muted
	for name, defined := range tree.Blocks {
		p.blocks[name] = append(p.blocks[name], block{defined, e.source})
	}
	e.execute(tree.Body, p.top, out)
	if parent := p.parent; parent != nil {
		p.parent, out.muted = nil, wasMuted
		e.inFile(parent, func() any {
			p.run(e.parseFile(parent), out)
			return nil
		})
	}
}

func (e *evaluator) extend(s *syntax.Extends, f *frame, out *output) {
	parent, err := e.findTemplate(e.eval(s.Name, f))
	switch {
	case err != nil:
		panic(python.Failf("extends: %v", err))
	case f != f.page.top:
		panic(python.Failf("extends must stand at the top level"))
	case f.page.parent != nil:
		panic(python.Failf("a template can extend only one other"))
	}
	f.page.parent, out.muted = parent, true
}

func (p *page) place(s *syntax.Block, f *frame, out *output) {
	if p.parent != nil {
		return
	}
	if s.Required && len(p.blocks[s.Name]) == 1 {
		panic(locate(python.Failf("the block %q is required, but nothing overrides it", s.Name), p.evaluator.source, s.Offset()))
	}
	if !s.Scoped {
		f = p.top
	}
	p.emit(p.blocks[s.Name], f, out)
}

// emit runs the first of a block's definitions, with the rest as its super.
func (p *page) emit(definitions []block, around *frame, out *output) {
	f := around.child()
	if len(definitions) > 1 {
		f.assigned.Set("super", p.function(definitions[1:], around))
	} else {
		f.assigned.Set("super", python.Function(func(python.Arguments) any {
			return python.Undefinedf("the block %q overrides no other", definitions[0].Name)
		}))
	}
	p.evaluator.inFile(definitions[0].file, func() any {
		p.evaluator.execute(definitions[0].Body, f, out)
		return nil
	})
}

func (p *page) function(definitions []block, around *frame) python.Function {
	around.hold()
	return func(python.Arguments) any {
		var out output
		p.emit(definitions, around, &out)
		return out.result()
	}
}

func (*page) Kind() string { return "a template" }

func (p *page) Attribute(name string) (any, bool) {
	definitions := slices.Clip(p.blocks[name])
	return p.function(definitions, p.top), definitions != nil
}
