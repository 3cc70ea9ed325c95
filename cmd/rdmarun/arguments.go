package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"rdmarun/internal/text/duration"
	"rdmarun/internal/text/source"
	"rdmarun/tasks/host/clock"
)

// flagsFirst rewrites a command line in ansible-playbook's free style (flags
// anywhere, -vvv, -bK, -f10) as the command, then long flags, then operands,
// which is all that the cli package reads.
func flagsFirst(app *cli.App, args []string) ([]string, error) {
	known := append(flagSet{cli.HelpFlag}, app.Flags...)
	for _, command := range app.Commands {
		known = append(known, command.Flags...)
	}
	var flags, names, operands []string
	for len(args) > 0 {
		word := args[0]
		args = args[1:]
		switch {
		case word == "--":
			if len(operands) > 0 && operands[0] == "exec" {
				operands = append(operands, word) // it tells the hosts from the command
			}
			operands, args = append(operands, args...), nil
		case word == "-" || !strings.HasPrefix(word, "-"):
			operands = append(operands, word)
		default:
			long, needsValue, err := known.spellOut(word)
			if err != nil && len(operands) > 2 && operands[0] == "exec" {
				return nil, errNoSeparator
			} else if err != nil {
				return nil, err
			}
			if needsValue && len(args) == 0 {
				return nil, fmt.Errorf("%s needs a value", word)
			}
			names = append(names, long...)
			if flags = append(flags, long...); needsValue {
				flags, args = append(flags, args[0]), args[1:]
			}
		}
	}
	var command []string
	own := app.Flags
	if len(operands) > 0 && app.Command(operands[0]) != nil {
		command, own, operands = operands[:1], app.Command(operands[0]).Flags, operands[1:]
	}
	if slices.Contains(flags, "--help") {
		operands = nil
	}
	err := append(flagSet{cli.HelpFlag}, own...).mustHave(names, strings.Join(append([]string{app.Name}, command...), " "))
	return slices.Concat(command, flags, []string{"--"}, operands), err
}

type flagSet []cli.Flag

// mustHave refuses the long flags that only other commands take.
func (s flagSet) mustHave(given []string, command string) error {
	for _, flag := range given {
		flag, _, _ = strings.Cut(flag, "=")
		if _, _, err := s.find(flag[2:], flag); err != nil {
			return source.Problem{Message: command + " does not take " + flag, Hint: "see " + command + " --help"}
		}
	}
	return nil
}

// spellOut returns the long forms of the flags in one word, and whether the next
// word is the value of the last.
func (s flagSet) spellOut(word string) (long []string, needsValue bool, err error) {
	if text, isLong := strings.CutPrefix(word, "--"); isLong {
		name, given, hasValue := strings.Cut(text, "=")
		flag, takesValue, err := s.find(name, "--"+name)
		if hasValue {
			flag += "=" + given
		}
		return []string{flag}, takesValue && !hasValue, err
	}
	// Read letter by letter, -check would be -c with the value "heck".
	if _, _, err := s.find(word[1:], word); err == nil && len(word) > 2 {
		return nil, false, source.Problem{Message: "unknown flag " + word, Hint: source.DidYouMean("-" + word)}
	}
	for i := 1; i < len(word); i++ {
		flag, takesValue, err := s.find(word[i:i+1], "-"+word[i:i+1])
		if err != nil {
			return nil, false, err
		}
		if takesValue && i+1 < len(word) {
			return append(long, flag+"="+strings.TrimPrefix(word[i+1:], "=")), false, nil
		}
		long, needsValue = append(long, flag), takesValue
	}
	return long, needsValue, nil
}

func (s flagSet) find(name, spelt string) (long string, takesValue bool, err error) {
	var all []string
	for _, flag := range s {
		long := "--" + flag.Names()[0]
		if slices.Contains(flag.Names(), name) {
			_, isSwitch := flag.(*cli.BoolFlag)
			return long, !isSwitch, nil
		}
		all = append(all, long)
	}
	return "", false, source.Problem{Message: "unknown flag " + spelt, Hint: cmp.Or(source.Suggest(spelt, all), "see rdmarun --help")}
}

func atMostOperands(c *cli.Context, most int) error {
	if c.NArg() <= most {
		return nil
	}
	return source.Problem{Message: fmt.Sprintf("unexpected argument %q", c.Args().Get(most)), Hint: "usage: " + c.Command.UsageText}
}

// atLeastOne checks those of the named numbers that were given.
func atLeastOne(c *cli.Context, names ...string) error {
	for _, name := range names {
		if c.IsSet(name) && c.Int(name) < 1 {
			return fmt.Errorf("--%s must be at least 1", name)
		}
	}
	return nil
}

// notEmpty checks those of the named texts that were given.
func notEmpty(c *cli.Context, names ...string) error {
	for _, name := range names {
		if c.IsSet(name) && c.String(name) == "" {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	return nil
}

// readTime returns 0 for a flag that has no value.
func readTime(c *cli.Context, flag string) (time.Duration, error) {
	return readTimeIn(c, flag, time.Second, "seconds")
}

// readTimeIn takes the unit of a bare number.
func readTimeIn(c *cli.Context, flag string, unit time.Duration, units string) (time.Duration, error) {
	if !c.IsSet(flag) && c.String(flag) == "" {
		return 0, nil
	}
	seconds, err := duration.Seconds(c.String(flag), unit)
	if span := clock.Seconds(seconds); err == nil && span > 0 {
		return span, nil
	}
	return 0, fmt.Errorf("--%s must be a number of %s, or a time such as 45m or 2h, not %q", flag, units, c.String(flag))
}
