package builtin

import (
	"regexp"
	"strconv"

	"rdmarun/internal/ansible/jinja/python"
)

func regexFilters() functions {
	return functions{
		"regex_replace": Define("pattern= replacement= ignorecase= multiline= count= mandatory_count=", regexReplace),
		"regex_search":  Define("regex * ignorecase= multiline=", regexSearch),
		"regex_findall": Define("regex multiline= ignorecase=", regexFindAll),
		"regex_escape": Define("re_type=python|posix_basic", func(c *Call) any {
			special := map[string]*regexp.Regexp{"python": pythonSpecial, "posix_basic": posixSpecial}[c.Choice("re_type")]
			return special.ReplaceAllString(python.Text(c.Input), `\$0`)
		}),
	}
}

func regexTests() functions {
	test := func(c *Call, anchor python.Anchor) any {
		return len(c.pattern("pattern", anchor).Find(python.Text(c.Input), 1)) > 0
	}
	return functions{
		"match":  Define("pattern= ignorecase= multiline=", func(c *Call) any { return test(c, python.AtStart) }),
		"search": Define("pattern= ignorecase= multiline=", func(c *Call) any { return test(c, python.Anywhere) }),
		"regex": Define("pattern= ignorecase= multiline= match_type=search|match|fullmatch", func(c *Call) any {
			return test(c, map[string]python.Anchor{"match": python.AtStart, "fullmatch": python.Whole}[c.Choice("match_type")])
		}),
	}
}

var (
	pythonSpecial = regexp.MustCompile(`[()\[\]{}?*+\-|^$\\.&~# \t\n\r\v\f]`)
	posixSpecial  = regexp.MustCompile(`[\].\[^$*\\]`)
	groupRequest  = regexp.MustCompile(`^\\(?:(\d+)|g<(\S+)>)`)
)

func (c *Call) pattern(name string, anchor python.Anchor) python.Pattern {
	return python.Compile(c.text(name, ""), python.PatternOptions{
		IgnoreCase: c.Flag("ignorecase", false), Multiline: c.Flag("multiline", false), Anchor: anchor,
	})
}

func regexReplace(c *Call) any {
	result, count := c.pattern("pattern", python.Anywhere).Replace(python.Text(c.Input), c.text("replacement", ""), c.integer("count", 0))
	if wanted := c.integer("mandatory_count", 0); wanted != 0 && wanted != count {
		panic(python.Failf("the pattern matches %d times, not %d", count, wanted))
	}
	return result
}

func regexSearch(c *Call) any {
	groups := each(c.Rest(), func(argument any) any {
		request := groupRequest.FindStringSubmatch(python.String(argument))
		if request == nil {
			panic(python.Failf(`a group is asked for as \1 or \g<name>, not %s`, python.Repr(argument)))
		}
		return request[1] + request[2]
	})
	matches := c.pattern("regex", python.Anywhere).Find(python.Text(c.Input), 1)
	if len(matches) == 0 {
		return nil
	}
	group := func(name any) any {
		if text, matched := matches[0].Group(python.String(name)); matched {
			return text
		}
		return nil
	}
	if groups.Len() == 0 {
		return group("0")
	}
	return each(groups.Items(), group)
}

func regexFindAll(c *Call) any {
	var found []any
	for _, match := range c.pattern("regex", python.Anywhere).Find(python.Text(c.Input), 0) {
		var groups []any
		for i := min(1, match.Groups()); i <= match.Groups(); i++ {
			text, _ := match.Group(strconv.Itoa(i))
			groups = append(groups, text)
		}
		if len(groups) == 1 {
			found = append(found, groups[0])
		} else {
			found = append(found, python.NewTuple(groups...))
		}
	}
	return python.NewList(found)
}
