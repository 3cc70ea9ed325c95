package script

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"rdmarun/internal/module"
	"rdmarun/transport"
)

var (
	variable = regexp.MustCompile(`\$([A-Za-z_]\w*|\{[^}]+\})`)
	userHome = regexp.MustCompile(`^~([A-Za-z_][\w.-]*)?(/|$)`)
)

// Expand replaces $NAME, ${NAME} and a leading ~ or ~user in each text, as
// Ansible does in paths. What the host does not know stays as it is. The host is
// asked only if there is something to replace.
func Expand(ctx context.Context, host *module.Host, texts ...*string) error {
	for _, text := range texts {
		if strings.Contains(*text, "\x00") {
			return errors.New("a path or argument holds a NUL character")
		}
		if !variable.MatchString(*text) && !userHome.MatchString(*text) {
			continue
		}
		environment, err := environmentOf(ctx, host)
		if err != nil {
			return err
		}
		*text = variable.ReplaceAllStringFunc(*text, func(reference string) string {
			if found, ok := environment[strings.Trim(reference, "${}")]; ok {
				return found
			}
			return reference
		})
		if *text, err = expandHome(ctx, host, *text, environment["HOME"]); err != nil {
			return err
		}
	}
	return nil
}

func expandHome(ctx context.Context, host *module.Host, text, home string) (string, error) {
	match := userHome.FindStringSubmatch(text)
	if match == nil {
		return text, nil
	}
	if user := match[1]; user != "" {
		var err error
		// Quoting would stop the expansion; userHome admits only plain names.
		if home, err = host.Output(ctx, "finding the home of "+user, "printf %s ~"+user); err != nil {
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

// knownEnvironment outlives a failure to read it, which a memo's error would not.
type knownEnvironment struct {
	sync.Mutex
	variables map[string]string
}

func environmentOf(ctx context.Context, host *module.Host) (map[string]string, error) {
	key := fmt.Sprintf("%p %q %q", host.Conn, host.Become.User, host.Environment)
	known, _ := module.Once(host.Memo, key, func() (*knownEnvironment, error) { return &knownEnvironment{}, nil })
	known.Lock()
	defer known.Unlock()
	if known.variables == nil {
		result, err := host.Run(ctx, transport.Command{Script: "exec env -0"})
		if err == nil && result.Status != 0 {
			err = errors.New(module.ErrorOutput(result))
		}
		if err != nil {
			return nil, fmt.Errorf("reading the environment: %w", err)
		}
		known.variables = module.ParseEnvironment(string(result.Stdout))
	}
	return known.variables, nil
}
