package module

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"rdmarun/transport"
)

var (
	variableReference = regexp.MustCompile(`\$([A-Za-z_]\w*|\{[^}]+\})`)
	userHome          = regexp.MustCompile(`^~([A-Za-z_][\w.-]*)?(/|$)`)
)

// Expand replaces $NAME, ${NAME} and a leading ~ or ~user in each text, as
// Ansible does in paths. What the host does not know stays as it is. The host is
// asked only if there is something to replace.
func (h *Host) Expand(ctx context.Context, texts ...*string) error {
	for _, text := range texts {
		if strings.Contains(*text, "\x00") {
			return errors.New("a path or argument holds a NUL character")
		}
		if !variableReference.MatchString(*text) && !userHome.MatchString(*text) {
			continue
		}
		environment, err := h.environment(ctx)
		if err != nil {
			return err
		}
		*text = variableReference.ReplaceAllStringFunc(*text, func(reference string) string {
			if found, ok := environment[strings.Trim(reference, "${}")]; ok {
				return found
			}
			return reference
		})
		if *text, err = h.expandHome(ctx, *text, environment["HOME"]); err != nil {
			return err
		}
	}
	return nil
}

func (h *Host) expandHome(ctx context.Context, text, home string) (string, error) {
	match := userHome.FindStringSubmatch(text)
	if match == nil {
		return text, nil
	}
	if user := match[1]; user != "" {
		var err error
		// Quoting would stop the expansion; userHome admits only plain names.
		if home, err = h.Output(ctx, "finding the home of "+user, "printf %s ~"+user); err != nil {
			return "", err
		}
	}
	if home == "" {
		return "", fmt.Errorf("cannot expand %q: HOME is not set", text)
	}
	if match[2] == "" {
		return home, nil
	}
	return strings.TrimRight(home, "/") + "/" + text[len(match[0]):], nil
}

func (h *Host) environment(ctx context.Context) (map[string]string, error) {
	key := fmt.Sprintf("%p %q %q", h.Conn, h.Become.User, h.Environment)
	return UntilSuccess(h.Memo, key, func() (map[string]string, error) {
		result, err := h.Run(ctx, transport.Command{Script: "exec env -0"})
		output, err := OutputOf("reading the environment", result, err)
		return ParseEnvironment(output), err
	})
}

func (c Call) expandPaths(ctx context.Context) error {
	var paths []*string
	for _, argument := range c.module.Arguments() {
		if argument.expand {
			path, _ := reflect.TypeAssert[*string](c.args.FieldByIndex(argument.index).Addr())
			paths = append(paths, path)
		}
	}
	return c.host.Expand(ctx, paths...)
}

// ParseEnvironment reads what env -0 prints.
func ParseEnvironment(output string) map[string]string {
	variables := map[string]string{}
	for entry := range strings.SplitSeq(output, "\x00") {
		if name, text, ok := strings.Cut(entry, "="); ok {
			variables[name] = text
		}
	}
	return variables
}
