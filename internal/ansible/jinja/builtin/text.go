package builtin

import (
	"regexp"
	"strings"

	"rdmarun/internal/ansible/jinja/python"
)

func textFilters() functions {
	return functions{
		"string":     unary(python.Text),
		"lower":      ofText(lower),
		"upper":      ofText(upper),
		"capitalize": ofText(capitalize),
		"title":      ofText(func(text string) string { return titleWord.ReplaceAllStringFunc(text, capitalize) }),
		"wordcount":  ofText(func(text string) int64 { return int64(len(word.FindAllStringIndex(text, -1))) }),
		"trim":       stripper(strings.TrimFunc),
		"center":     padder(centering),
		"split":      Define("sep= maxsplit=", split),
		"quote":      unary(shellQuote),
		"wordwrap":   Define("width= break_long_words= wrapstring= break_on_hyphens=", wordWrap),
		"pprint":     unary(python.Repr),
		"attr":       Define("name", attribute),
		"replace":    Define("old new count=", replaceFilter),
		"format":     Define("* **", format),
		"indent":     Define("width= first= blank=", indent),
		"truncate":   Define("length= killwords= end= leeway=", truncate),
		"comment": Define("style=plain|erlang|c|cblock|xml decoration= beginning= end= prefix= postfix= prefix_count= postfix_count=",
			comment),
	}
}

var (
	titleWord = regexp.MustCompile(`[^-\s({\[<]+`)
	word      = regexp.MustCompile(`[\pL\pN_]+`)
	shellSafe = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
)

// attribute is a method or an object's attribute, and never a mapping's member.
func attribute(c *Call) any {
	name := c.text("name", "")
	if method, ok := c.library.Method(c.Input, name); ok {
		return method
	}
	if is[python.Object](c.Input) {
		return Member(c.Input, name)
	}
	return python.Undefinedf("%s has no attribute %q", python.Kind(c.Input), name)
}

func shellQuote(v any) string {
	if v == nil {
		return "''"
	}
	text := python.Text(v)
	if shellSafe.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'"'"'`) + "'"
}

func replaceFilter(c *Call) any {
	count := -1
	if c.Arg("count") != nil {
		count = c.integer("count", count)
	}
	return replace(python.Text(c.Input), python.Text(c.Arg("old")), python.Text(c.Arg("new")), count)
}

func format(c *Call) any {
	switch {
	case c.arguments.Keywords.Len() == 0:
		return python.Percent(python.Text(c.Input), python.NewTuple(c.Rest()...))
	case len(c.Rest()) > 0:
		panic(python.Failf("the values must be all named or all unnamed"))
	}
	return python.Percent(python.Text(c.Input), updated(python.NewMap(), c))
}

func indent(c *Call) any {
	margin, isText := c.Arg("width").(string)
	if !isText {
		margin = python.Repeat(" ", c.integer("width", 4))
	}
	lines := splitLines(c.owner()+"\n", false)
	python.LimitText(len(lines) * len(margin))
	for i, line := range lines {
		if i == 0 && c.Flag("first", false) || i > 0 && (line != "" || c.Flag("blank", false)) {
			lines[i] = margin + line
		}
	}
	return strings.Join(lines, "\n")
}

func truncate(c *Call) any {
	text, length, end, leeway := []rune(c.owner()), c.integer("length", 255), c.text("end", "..."), c.integer("leeway", 5)
	if length < python.Len(end) || leeway < 0 {
		panic(python.Failf("the length must be at least %d, and the leeway at least 0", python.Len(end)))
	}
	if len(text) <= length+leeway {
		return c.Input
	}
	kept := string(text[:length-python.Len(end)])
	if space := strings.LastIndexByte(kept, ' '); space >= 0 && !c.Flag("killwords", false) {
		kept = kept[:space]
	}
	return kept + end
}

func comment(c *Call) any {
	style := map[string]struct{ beginning, decoration, end string }{
		"plain": {"", "# ", ""}, "erlang": {"", "% ", ""}, "c": {"", "// ", ""},
		"cblock": {"/*", " * ", " */"}, "xml": {"<!--", " - ", "-->"},
	}[c.Choice("style")]
	decoration := c.text("decoration", style.decoration)
	bare := strings.TrimRightFunc(decoration, isSpace)
	var out strings.Builder
	if beginning := c.text("beginning", style.beginning); beginning != "" {
		out.WriteString(beginning + "\n")
	}
	if prefix := c.text("prefix", bare); prefix == "\n" {
		out.WriteString(python.Repeat(prefix, c.integer("prefix_count", 1)))
	} else if prefix != "" {
		out.WriteString(python.Repeat(prefix+"\n", c.integer("prefix_count", 1)))
	}
	body := decoration + replace(c.owner(), "\n", "\n"+decoration, -1)
	out.WriteString(strings.ReplaceAll(body, decoration+"\n", bare+"\n"))
	out.WriteString(python.Repeat("\n"+c.text("postfix", bare), c.integer("postfix_count", 1)))
	if end := c.text("end", style.end); end != "" {
		out.WriteString("\n" + end)
	}
	return out.String()
}
