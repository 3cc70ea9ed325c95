package builtin

import (
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/ansible/jinja/python"
)

func webFilters() functions {
	return functions{
		"e escape forceescape": ofText(html.EscapeString),
		"safe":                 unary(python.Text),
		"striptags": ofText(func(text string) string {
			return html.UnescapeString(strings.Join(strings.Fields(markup.ReplaceAllString(text, "")), " "))
		}),
		"xmlattr": Define("autospace=", xmlAttributes),
		"urlsplit": Define("query=|fragment|hostname|netloc|password|path|port|query|scheme|username", func(c *Call) any {
			if part := c.Choice("query"); part != "" {
				return Member(splitURL(c.owner()), part)
			}
			return splitURL(c.owner())
		}),
	}
}

func webTests() functions {
	isURI := func(c *Call) bool {
		return !c.Flag("schemes", false) || python.Contains(c.Arg("schemes"), Member(splitURL(c.owner()), "scheme"))
	}
	return functions{
		"uri": Define("schemes=", func(c *Call) any { return isURI(c) }),
		"url": Define("schemes=", func(c *Call) any {
			parts := splitURL(c.owner())
			return isURI(c) && (Member(parts, "netloc") != "" || Member(parts, "scheme") == "file")
		}),
		"urn": ofString(func(text string) bool { return Member(splitURL(text), "scheme") == "urn" }),
	}
}

var (
	markup = regexp.MustCompile(`(?s)<!--.*?-->|<.*?>`)
	// net/url would refuse or decode what Python passes through.
	urlParts = regexp.MustCompile(`(?s)^(?:([A-Za-z][A-Za-z0-9+.-]*):)?(?://([^/?#]*))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?$`)
	urlHost  = regexp.MustCompile(`(?s)^(?:(.*)@)?(\[[^\]]*\]|[^:]*):?(.*)$`)
)

func splitURL(text string) *python.Map {
	parts := urlParts.FindStringSubmatch(text)
	location := urlHost.FindStringSubmatch(parts[2])
	var hostname, port, username, password any
	if location[2] != "" {
		hostname = strings.ToLower(strings.Trim(location[2], "[]"))
	}
	if location[3] != "" {
		number, err := strconv.ParseUint(location[3], 10, 16)
		if err != nil {
			panic(python.Failf("the port is not a number from 0 to 65535"))
		}
		port = int64(number)
	}
	if strings.Contains(parts[2], "@") {
		name, secret, hasSecret := strings.Cut(location[1], ":")
		if username = name; hasSecret {
			password = secret
		}
	}
	return python.NewMap("fragment", parts[5], "hostname", hostname, "netloc", parts[2], "password", password, "path", parts[3],
		"port", port, "query", parts[4], "scheme", strings.ToLower(parts[1]), "username", username)
}

func xmlAttributes(c *Call) any {
	var attributes []string
	for key, item := range c.mapping().All() {
		if strings.ContainsAny(python.String(key), " \t\r\n\f\v/>=") {
			panic(python.Failf("%s cannot be the name of an attribute", python.Repr(key)))
		}
		if item != nil && !python.IsUndefined(item) {
			attributes = append(attributes, html.EscapeString(python.String(key))+`="`+html.EscapeString(python.Text(item))+`"`)
		}
	}
	if c.Flag("autospace", true) {
		attributes = slices.Insert(attributes, 0, "")
	}
	return strings.Join(attributes, " ")
}
