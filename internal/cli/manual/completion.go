package manual

import (
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/text/source"
)

// Completion returns the completion script for bash, zsh or fish.
func Completion(shell string, commands []Command) (string, error) {
	switch shell {
	case "bash":
		return bashCompletion(commands), nil
	case "zsh":
		return zshCompletion(commands), nil
	case "fish":
		return fishCompletion(commands), nil
	}
	return "", source.Problem{Message: fmt.Sprintf("there is no completion for %q", shell), Hint: "name bash, zsh or fish"}
}

func singleQuoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// findCommand is sh text, for bash and zsh, that sets $command from the words typed so far.
func findCommand(commands []Command, typed string) string {
	return fmt.Sprintf("\tlocal word command=\n\tfor word in %s; do\n\t\tcase $word in %s) command=$word; break ;; esac\n\tdone\n",
		typed, strings.Join(commandNames(commands), "|"))
}

func bashCompletion(commands []Command) string {
	var out strings.Builder
	out.WriteString("_rdmarun() {\n" + findCommand(commands, `"${COMP_WORDS[@]:1:COMP_CWORD-1}"`) + "\tlocal flags words=\n\tcase $command in\n")
	choices := map[string][]string{}
	var valued []string
	for i, command := range commands {
		var spellings []string
		for _, flag := range command.Flags {
			spellings = append(spellings, "--"+flag.Long)
			if pattern := strings.Join(flag.spellings(), "|"); flag.Value != "" && !slices.Contains(valued, pattern) {
				valued, choices[pattern] = append(valued, pattern), flag.Choices
			}
		}
		name, operands := command.Name, command.Operands
		if i == 0 {
			name, operands = "''", commandNames(commands)
		}
		fmt.Fprintf(&out, "\t%s) flags='%s' words='%s' ;;\n", name, strings.Join(spellings, " "), strings.Join(operands, " "))
	}
	out.WriteString("\tesac\n\t[[ $2 != -* ]] || words=$flags\n\tcase $3 in\n")
	for _, pattern := range valued {
		fmt.Fprintf(&out, "\t%s) words='%s' ;;\n", pattern, strings.Join(choices[pattern], " "))
	}
	out.WriteString("\tesac\n\t# Where no word fits, bash offers files.\n\tCOMPREPLY=($(compgen -W \"$words\" -- \"$2\"))\n}\ncomplete -o default -F _rdmarun rdmarun\n")
	return out.String()
}

var zshEscaper = strings.NewReplacer("[", `\[`, "]", `\]`, ":", `\:`)

func zshCompletion(commands []Command) string {
	var out strings.Builder
	out.WriteString("#compdef rdmarun\n_rdmarun() {\n" + findCommand(commands, `"${(@)words[2,CURRENT-1]}"`) + "\tcase $command in\n")
	for i, command := range commands {
		name, operands := command.Name, "*:file:_files"
		if i == 0 {
			name, operands = "''", `*: :_alternative "commands:command:(`+strings.Join(commandNames(commands), " ")+`)" files:playbook:_files`
		} else if len(command.Operands) > 0 {
			operands = "*:word:(" + strings.Join(command.Operands, " ") + ")"
		}
		fmt.Fprintf(&out, "\t%s) _arguments -s -S \\\n", name)
		for _, flag := range command.Flags {
			for _, spelling := range flag.spellings() {
				fmt.Fprintf(&out, "\t\t%s \\\n", singleQuoted("*"+spelling+"["+zshEscaper.Replace(brief(flag.Usage))+"]"+zshValue(flag)))
			}
		}
		fmt.Fprintf(&out, "\t\t%s ;;\n", singleQuoted(operands))
	}
	out.WriteString("\tesac\n}\nif [[ $zsh_eval_context[-1] = loadautofunc ]]; then _rdmarun \"$@\"; else compdef _rdmarun rdmarun; fi\n")
	return out.String()
}

func zshValue(flag Flag) string {
	label := ":" + zshEscaper.Replace(flag.Value) + ":"
	switch {
	case flag.Value == "":
		return ""
	case len(flag.Choices) > 0:
		return label + "(" + strings.Join(flag.Choices, " ") + ")"
	case flag.takesPath():
		return label + "_files"
	}
	return label + " "
}

func fishCompletion(commands []Command) string {
	var out strings.Builder
	noCommand := "not __fish_seen_subcommand_from " + strings.Join(commandNames(commands), " ")
	line := func(condition, rest string) { fmt.Fprintf(&out, "complete -c rdmarun -n '%s' %s\n", condition, rest) }
	for i, command := range commands {
		condition := noCommand
		if i > 0 {
			line(noCommand, "-a "+command.Name+" -d "+singleQuoted(brief(command.Summary)))
			condition = "__fish_seen_subcommand_from " + command.Name
		}
		if len(command.Operands) > 0 {
			line(condition, "-f -a '"+strings.Join(command.Operands, " ")+"'")
		}
		for _, flag := range command.Flags {
			rest := "-l " + flag.Long + " -d " + singleQuoted(brief(flag.Usage))
			if flag.Short != "" {
				rest += " -s " + flag.Short
			}
			if flag.takesPath() {
				rest += " -r -F"
			} else if flag.Value != "" {
				rest += " -x -a '" + strings.Join(flag.Choices, " ") + "'"
			}
			line(condition, rest)
		}
	}
	return out.String()
}
