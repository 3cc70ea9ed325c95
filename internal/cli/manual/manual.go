// Package manual describes modules and commands from their definitions: for the
// terminal, the reference page, the man page and the shells' completions.
package manual

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/module"
)

const textWidth = 100

// Index returns one line for each module.
func Index(modules module.Table) string {
	var out strings.Builder
	for _, mod := range byName(modules) {
		fmt.Fprintf(&out, "%-20s %s\n", mod.Name, mod.Summary)
	}
	return out.String()
}

// Page returns the description of one module as plain text.
func Page(mod *module.Module) string {
	var out strings.Builder
	out.WriteString(wrap(mod.Name+": "+mod.Summary, ""))
	for _, paragraph := range paragraphs(mod) {
		out.WriteString("\n" + wrap(paragraph, ""))
	}
	if arguments := flatten("", mod.Arguments()); len(arguments) > 0 {
		out.WriteString("\nArguments\n")
		for _, argument := range arguments {
			out.WriteString(wrap(argument.Name+" ("+traits(argument)+")", "  ") + wrap(argument.Doc, "      "))
		}
	}
	out.WriteString("\nExample\n")
	for line := range strings.Lines(strings.TrimSpace(mod.Example) + "\n") {
		out.WriteString(strings.TrimRight("  "+line, " \n") + "\n")
	}
	return out.String()
}

// Reference returns the description of all modules as Markdown.
func Reference(modules module.Table) string {
	var out strings.Builder
	out.WriteString("# Modules\n\n<!-- Generated from the modules' definitions by `go test ./tasks -update`. -->\n\n")
	out.WriteString("`rdmarun doc MODULE` prints the same text.\n\n| Module | Does |\n|---|---|\n")
	escape := strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`).Replace
	for _, mod := range byName(modules) {
		fmt.Fprintf(&out, "| [%s](#%[1]s) | %s |\n", mod.Name, escape(mod.Summary))
	}
	for _, mod := range byName(modules) {
		fmt.Fprintf(&out, "\n## %s\n\n%s\n", mod.Name, escape(mod.Summary))
		for _, paragraph := range paragraphs(mod) {
			fmt.Fprintf(&out, "\n%s\n", escape(strings.Join(strings.Fields(paragraph), " ")))
		}
		for i, argument := range flatten("", mod.Arguments()) {
			if i == 0 {
				out.WriteString("\n| Argument | Takes | Meaning |\n|---|---|---|\n")
			}
			fmt.Fprintf(&out, "| `%s` | %s | %s |\n", argument.Name, escape(traits(argument)), escape(argument.Doc))
		}
		fmt.Fprintf(&out, "\n```yaml\n%s\n```\n", strings.TrimSpace(mod.Example))
	}
	return out.String()
}

func byName(modules module.Table) module.Table {
	return slices.SortedFunc(slices.Values(modules), func(a, b *module.Module) int { return cmp.Compare(a.Name, b.Name) })
}

func paragraphs(mod *module.Module) []string {
	var texts []string
	if details := strings.TrimSpace(mod.Details); details != "" {
		texts = strings.Split(details, "\n\n")
	}
	if mod.VariableDefaults {
		texts = append(texts, "The variable "+mod.Name+"_ARGUMENT gives an argument its default.")
	}
	if len(mod.Aliases) > 0 {
		texts = append(texts, "Also called "+strings.Join(mod.Aliases, ", ")+".")
	}
	if len(mod.Unsupported) > 0 {
		texts = append(texts, "Ansible's arguments that are refused: "+strings.Join(mod.Unsupported, ", ")+".")
	}
	return texts
}

// flatten lists the keys of nested arguments as "parent.key".
func flatten(prefix string, arguments []module.Argument) []module.Argument {
	var all []module.Argument
	for _, argument := range arguments {
		argument.Name = prefix + argument.Name
		all = append(append(all, argument), flatten(argument.Name+".", argument.Fields)...)
	}
	return all
}

func traits(argument module.Argument) string {
	parts := []string{cmp.Or(strings.Join(argument.Choices, ", "), argument.Type)}
	if argument.Required {
		parts = append(parts, "required")
	}
	if argument.Default != "" {
		parts = append(parts, "default "+argument.Default)
	}
	if len(argument.Aliases) > 0 {
		parts = append(parts, "also "+strings.Join(argument.Aliases, ", "))
	}
	return strings.Join(parts, "; ")
}

func wrap(text, indent string) string {
	var out strings.Builder
	line := ""
	for word := range strings.FieldsSeq(text) {
		if line != "" && len(indent)+len(line)+len(word) >= textWidth {
			out.WriteString(indent + line + "\n")
			line = ""
		}
		line = strings.TrimPrefix(line+" "+word, " ")
	}
	return out.String() + indent + line + "\n"
}
