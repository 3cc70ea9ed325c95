package accounts

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/tasks/general/download"
	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/hostfile"
	"rdmarun/tasks/host/script"
)

type authorizedArgs struct {
	User          string `arg:"user,required" doc:"Whose keys."`
	Key           string `arg:"key,required" doc:"Public keys, one on each line, or a URL from which the host downloads them."`
	State         string `arg:"state" default:"present" choices:"present,absent" doc:"Whether they may log in."`
	Options       string `arg:"key_options" doc:"sshd's options, in place of the keys' own."`
	Comment       string `arg:"comment" doc:"A comment in place of the keys' own."`
	Exclusive     bool   `arg:"exclusive" doc:"Remove all other keys."`
	Path          string `arg:"path,expand" doc:"The file, if not .ssh/authorized_keys in the user's home."`
	ManageDir     bool   `arg:"manage_dir" default:"true" doc:"When the file changes, create its folder or give it to the user, with mode 0700. Set false for a path in a shared folder."`
	Follow        bool   `arg:"follow" doc:"Allow the file or its folder to be a symbolic link, which is otherwise refused."`
	ValidateCerts bool   `arg:"validate_certs" default:"true" doc:"Verify the certificate of the URL's server."`
}

var (
	keyURL  = regexp.MustCompile(`^(https?|file)://`)
	keyLine = regexp.MustCompile(`^\s*(?:((?:[^\s"#]|"(?:[^"\\]|\\.)*")+)\s+)??((?:ssh|ecdsa|sk|rsa|webauthn)-[\w@.-]+)\s+([A-Za-z0-9+/=]+)(?:\s+(.*?))?\s*$`)
)

// publicKey is a line of authorized_keys.
type publicKey struct{ options, kind, blob, comment string }

func parseKey(line string) (publicKey, bool) {
	match := keyLine.FindStringSubmatch(line)
	if match == nil {
		return publicKey{}, false
	}
	return publicKey{match[1], match[2], match[3], match[4]}, true
}

func (k publicKey) line() string {
	return strings.TrimSpace(strings.Join([]string{k.options, k.kind, k.blob, k.comment}, " "))
}

func (a authorizedArgs) keys(text string) ([]publicKey, error) {
	var keys []publicKey
	for i, line := range script.Lines(text) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		key, ok := parseKey(line)
		if a.Options != "" {
			key.options = a.Options
		}
		if a.Comment != "" {
			key.comment = strings.TrimSpace(a.Comment)
		}
		// The line is not shown, as it may be of a private key.
		if again, _ := parseKey(key.line()); !ok || again != key {
			return nil, fmt.Errorf("line %d of key, with key_options and comment, is not a public key", i+1)
		}
		keys = append(slices.DeleteFunc(keys, func(earlier publicKey) bool { return earlier.blob == key.blob }), key)
	}
	if len(keys) == 0 {
		return nil, errors.New("key holds no public key")
	}
	return keys, nil
}

func (a authorizedArgs) Validate() error {
	if keyURL.MatchString(a.Key) {
		return checkName(a.User)
	}
	_, err := a.keys(a.Key)
	return errors.Join(err, checkName(a.User))
}

func authorizedKeyModule() *module.Module {
	return module.New(module.Info{
		Name:    "authorized_key",
		Summary: "Allow or disallow SSH keys for a user.",
		Details: "The file's other lines are kept, and it is replaced whole. It returns keyfile and the arguments.",
		Example: `- authorized_key:
    user: bench
    key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIExampleExampleExampleExampleExampleExample0 ops`,
	}, func(ctx context.Context, host *module.Host, args authorizedArgs) (module.Plan, error) {
		keys, err := args.read(ctx, host)
		if err != nil {
			return module.Plan{}, err
		}
		return converge.Plan(ctx, host, func(ctx context.Context, work *converge.Work) error { return args.look(ctx, work, keys) })
	})
}

func (a authorizedArgs) read(ctx context.Context, host *module.Host) ([]publicKey, error) {
	if !keyURL.MatchString(a.Key) {
		return a.keys(a.Key)
	}
	text, err := download.Source{URL: a.Key, ValidateCerts: a.ValidateCerts}.Read(ctx, host)
	if err != nil {
		return nil, err
	}
	return a.keys(text)
}

func (a authorizedArgs) describe(file string) *value.Dict {
	return value.NewDict("user", a.User, "key", a.Key, "state", a.State, "keyfile", file, "exclusive", a.Exclusive,
		"manage_dir", a.ManageDir, "follow", a.Follow, "validate_certs", a.ValidateCerts,
		"path", value.OrNull(a.Path), "comment", value.OrNull(a.Comment), "key_options", value.OrNull(a.Options))
}

//go:embed authorized.sh
var describeKeyFile script.File

func (a authorizedArgs) look(ctx context.Context, work *converge.Work, keys []publicKey) error {
	seen, err := converge.Read(ctx, work.Host, findUser(a.User)+describeKeyFile.With("file", script.Operand(a.Path)), `"$file"`)
	users, file := accountsIn(seen, "passwd"), seen.Text("path")
	switch {
	case err != nil:
		return err
	case len(users) == 0:
		work.Step("", nil) // only check mode goes on
		return work.Missing(fmt.Errorf("the user %s does not exist", a.User))
	case seen.Has("closed"):
		return fmt.Errorf("cannot read %s: Permission denied", file)
	case seen.Has("linked") && !a.Follow:
		return fmt.Errorf("%s or its folder is a symbolic link: follow: true would allow that", file)
	}
	work.Result.Values = a.describe(file)
	text := a.edit(seen.Files[file], keys)
	if text == seen.Files[file] {
		return nil
	}
	uid, gid, folder := strconv.Itoa(users[0].uid), strconv.Itoa(users[0].gid), script.Path(hostfile.Parent(file))
	if a.ManageDir {
		if slices.Contains([]string{"/", "/etc", "/etc/ssh", "/tmp", "/home"}, hostfile.Parent(file)) {
			return fmt.Errorf("%s will not be given to %s: set manage_dir: false", hostfile.Parent(file), a.User)
		}
		work.Command("", "preparing the folder of "+file, "[ -d "+folder+" ] || mkdir -m 700 "+folder, "chown "+uid+":"+gid+" "+folder, "chmod 700 "+folder, "restorecon "+folder+" 2>/dev/null || :")
	}
	return work.Write(ctx, seen, converge.File{Path: file, Text: text, Attributes: &hostfile.Attributes{Owner: uid, Group: gid, Mode: hostfile.Exactly(0o600)}})
}

func (a authorizedArgs) edit(text string, keys []publicKey) string {
	missing := slices.Clone(keys)
	text = converge.Rewrite(text, func(line string) string {
		old, isKey := parseKey(line)
		same := func(key publicKey) bool { return key.blob == old.blob }
		at := slices.IndexFunc(missing, same)
		switch listed := slices.ContainsFunc(keys, same); {
		case !isKey || !listed && (!a.Exclusive || a.State == "absent"):
			return line
		case at < 0 || a.State == "absent":
			return ""
		case missing[at] != old:
			line = missing[at].line() + "\n"
		}
		missing = slices.Delete(missing, at, at+1)
		return line
	})
	for _, key := range missing {
		if a.State == "present" {
			text = converge.Append(text, key.line())
		}
	}
	return text
}
