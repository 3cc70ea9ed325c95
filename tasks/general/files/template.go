package files

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"rdmarun/internal/ansible/jinja"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/text/source"
	"rdmarun/tasks/host/hostfile"
	"rdmarun/transport"
)

type templateArgs struct {
	Src string `arg:"src,required" doc:"A Jinja file on the control machine, looked for in templates/ too."`
	destination
	TrimBlocks   bool   `arg:"trim_blocks" default:"true" doc:"Drop the newline that follows a {% %} tag."`
	LstripBlocks bool   `arg:"lstrip_blocks" doc:"Drop the spaces and tabs between the start of a line and a {% %} tag."`
	Newline      string `arg:"newline_sequence" default:"\\n" doc:"The line end to write: \\n, \\r or \\r\\n."`

	VariableStart string `arg:"variable_start_string" doc:"What opens an expression, in place of {{."`
	VariableEnd   string `arg:"variable_end_string" doc:"What closes an expression, in place of }}."`
	BlockStart    string `arg:"block_start_string" doc:"What opens a tag, in place of {%."`
	BlockEnd      string `arg:"block_end_string" doc:"What closes a tag, in place of %}."`
	CommentStart  string `arg:"comment_start_string" doc:"What opens a comment, in place of {#."`
	CommentEnd    string `arg:"comment_end_string" doc:"What closes a comment, in place of #}."`
}

func (a templateArgs) options() jinja.Options {
	return jinja.Options{
		TrimBlocks: a.TrimBlocks, LstripBlocks: a.LstripBlocks, Newline: a.lineEnd(),
		VariableStart: a.VariableStart, VariableEnd: a.VariableEnd, BlockStart: a.BlockStart, BlockEnd: a.BlockEnd,
		CommentStart: a.CommentStart, CommentEnd: a.CommentEnd,
	}
}

func (a templateArgs) lineEnd() string {
	return strings.NewReplacer(`\n`, "\n", `\r`, "\r").Replace(a.Newline)
}

func (a templateArgs) Validate() error {
	if end := a.lineEnd(); end != "\n" && end != "\r" && end != "\r\n" {
		return fmt.Errorf(`newline_sequence is %q, not one of \n, \r and \r\n`, a.Newline)
	}
	return a.Check()
}

func (a templateArgs) Inputs() []module.Input {
	return []module.Input{{Argument: "src", Path: a.Src, Folder: "templates", Template: true, Options: a.options()}}
}

func templateModule() *module.Module {
	return module.New(module.Info{
		Name:     "template",
		Overlaps: true,
		Summary:  "Render a Jinja file for each host and put it there.",
		Details: "The file lands as with copy, and the same values are returned. Besides the host's variables, the template sees ansible_managed, " +
			"template_path, template_fullpath, template_destpath, template_host, template_uid, template_mtime and template_run_date.",
		Example: `- template:
    src: ifcfg-ib0.j2
    dest: /etc/sysconfig/network-scripts/ifcfg-ib0
    mode: "0644"`,
		Unsupported: hostfile.Unsupported("output_encoding"),
	}, planTemplate)
}

// loadedTemplate is what all hosts share of a template.
type loadedTemplate struct {
	text      value.Template
	variables *value.Dict
}

func loadTemplate(host *module.Host, path string, info fs.FileInfo) (loadedTemplate, error) {
	file, err := host.Vault.ReadTemplate(path)
	if err != nil {
		return loadedTemplate{}, err
	}
	variables, err := jinja.FileVariables(path, info)
	return loadedTemplate{value.Template{Text: file.Text, At: source.Position{File: file, Line: 1, Column: 1}}, variables}, err
}

func planTemplate(ctx context.Context, host *module.Host, args templateArgs) (module.Plan, error) {
	path, info, err := findLocal(host, args.Inputs()[0])
	if err != nil {
		return module.Plan{}, err
	}
	text, err := render(host, args, path, info)
	if err != nil {
		return module.Plan{}, err
	}
	if err := host.Expand(ctx, &args.Dest); err != nil {
		return module.Plan{}, err
	}
	plan, err := delivery{
		destination: args.destination, content: hostfile.Content{Source: transport.BytesSource([]byte(text))},
		name: filepath.Base(path), sourceMode: modeBits(info.Mode()), local: info,
	}.observeAndPlan(ctx, host)
	plan.Result.Set("src", args.Src)
	return plan, err
}

func render(host *module.Host, args templateArgs, path string, info fs.FileInfo) (string, error) {
	loaded, err := module.OncePerFile(host.Memo, path, func() (loadedTemplate, error) { return loadTemplate(host, path, info) })
	if err != nil {
		return "", err
	}
	extra := loaded.variables.Clone()
	extra.Set("template_path", args.Src)
	extra.Set("template_destpath", args.Dest)
	text, err := host.Variables.Render(loaded.text, module.RenderOptions{Options: args.options(), Extra: extra})
	if loaded.text.At.File.Secret {
		host.Vault.Secrets().AddContent(text)
	}
	return text, err
}
