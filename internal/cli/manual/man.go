package manual

import (
	"fmt"
	"slices"
	"strings"
)

var roffEscaper = strings.NewReplacer(`\`, `\e`, "-", `\-`, "\n", "\n\\&")

// roff returns text that cannot be taken for a request.
func roff(text string) string { return `\&` + roffEscaper.Replace(text) }

// ManPage returns rdmarun(1).
func ManPage(commands []Command, version string) string {
	var out strings.Builder
	program := commands[0]
	fmt.Fprintf(&out, ".TH RDMARUN 1 \"\" \"rdmarun %s\" \"User Commands\"\n.nh\n.ad l\n", roff(version))
	fmt.Fprintf(&out, ".SH NAME\n%s \\- %s\n.SH SYNOPSIS\n.nf\n", program.Name, program.Summary)
	for _, command := range commands {
		out.WriteString(roff(command.Usage) + "\n")
	}
	out.WriteString(".fi\n.SH DESCRIPTION\n" + roffParagraphs(program.Details) + ".SH OPTIONS\n" + roffFlags(program.Flags) + ".SH COMMANDS\n")
	for _, command := range commands[1:] {
		fmt.Fprintf(&out, ".SS %s\n%s\n", command.Name, roff(command.sentence()))
		own := slices.DeleteFunc(slices.Clone(command.Flags), func(f Flag) bool {
			return slices.ContainsFunc(program.Flags, f.is)
		})
		if command.Details != "" {
			out.WriteString(roffParagraphs(command.Details))
		}
		if len(own) < len(command.Flags) {
			fmt.Fprintf(&out, ".PP\n.B %s\nlists the options above that it takes.\n", roff(program.Name+" "+command.Name+" --help"))
		}
		out.WriteString(roffFlags(own))
	}
	out.WriteString(".SH SEE ALSO\n.B rdmarun doc\ndescribes the modules. The manual is installed in\n.IR share/doc/rdmarun ,\nbeside the program's\n.I bin\nfolder.\n")
	return out.String()
}

func roffParagraphs(text string) string {
	return strings.ReplaceAll(roff(text), "\n\\&\n", "\n.PP\n") + "\n"
}

func roffFlags(flags []Flag) string {
	var out strings.Builder
	for _, flag := range flags {
		fmt.Fprintf(&out, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", roff(strings.Join(flag.spellings(), ", ")), roff(flag.Value), roff(flag.explanation()))
	}
	return out.String()
}
