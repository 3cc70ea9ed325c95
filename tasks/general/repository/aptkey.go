package repository

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/tasks/general/download"
	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/script"
)

type aptKeyArgs struct {
	ID            string `arg:"id" doc:"The key's id or fingerprint. If apt has it, nothing is downloaded; a key that lacks it is refused."`
	URL           string `arg:"url" doc:"Where the host downloads the key."`
	File          string `arg:"file" doc:"The key's file on the host."`
	Data          string `arg:"data" doc:"The key itself."`
	Keyserver     string `arg:"keyserver" doc:"A server to ask for id."`
	Keyring       string `arg:"keyring,expand" doc:"The one keyring to work on."`
	State         string `arg:"state" default:"present" choices:"present,absent" doc:"Whether apt trusts it."`
	ValidateCerts bool   `arg:"validate_certs" default:"true" doc:"Verify the server's certificate."`
}

func (a aptKeyArgs) Validate() error {
	sources := slices.DeleteFunc([]string{a.URL, a.File, a.Data, a.Keyserver}, func(text string) bool { return text == "" })
	switch {
	case len(sources) > 1:
		return errors.New("give only one of url, file, data and keyserver")
	case a.ID != "" && parseID(a.ID) == "":
		return fmt.Errorf("%q is not the id of a key: quote one that YAML takes for a number", a.ID)
	case a.ID == "" && (len(sources) == 0 || a.Keyserver != ""):
		return errors.New("give id, url, file or data")
	case a.URL != "":
		return download.Source{URL: a.URL}.Check()
	}
	return nil
}

func aptKeyModule() *module.Module {
	return module.New(module.Info{
		Name:    "apt_key",
		Summary: "Add or remove a key that apt trusts.",
		Details: "The keyrings are edited directly, so the host needs neither gpg nor apt-key. A new key goes into /etc/apt/trusted.gpg or, " +
			"where apt-key is gone and apt no longer reads that, into trusted.gpg.d. It returns id, key_id, fp, short_id, before and after.",
		Example: `- apt_key:
    url: https://mirror.example.org/rdma/KEY
    keyring: /etc/apt/keyrings/rdma.gpg`,
	}, func(ctx context.Context, host *module.Host, args aptKeyArgs) (module.Plan, error) {
		return converge.Plan(ctx, host, (&aptKey{aptKeyArgs: args}).look)
	})
}

// aptKey keeps a download from one look to the next.
type aptKey struct {
	aptKeyArgs
	offered []publicKey
}

func (a *aptKey) fetch(ctx context.Context, host *module.Host) (err error) {
	id := parseID(a.ID)
	switch {
	case a.offered != nil:
	case a.Data != "":
		a.offered, err = someKeys("data", a.Data)
	case a.Keyserver != "":
		a.offered, err = readKeys(ctx, host, lookupURL(a.Keyserver, id), a.ValidateCerts)
		// Anyone can put keys on a server.
		a.offered = slices.DeleteFunc(a.offered, func(key publicKey) bool { return !key.isNamed(id) })
	case a.URL+a.File != "":
		a.offered, err = readKeys(ctx, host, a.URL+a.File, a.ValidateCerts)
	default:
		err = fmt.Errorf("apt does not have the key %s: give url, file, data or keyserver", id)
	}
	if err == nil && id != "" && !hasKey(a.offered, id) {
		err = fmt.Errorf("the key that was found is not %s", id)
	}
	return err
}

func lookupURL(server, id string) string {
	scheme, rest, named := strings.Cut(server, "://")
	if !named {
		scheme, rest = "hkp", server
	}
	address := url.URL{Scheme: strings.Replace(scheme, "hkp", "http", 1), Host: strings.TrimRight(rest, "/"), Path: "/pks/lookup", RawQuery: "op=get&options=mr&search=0x" + id}
	if scheme == "hkp" && address.Port() == "" {
		address.Host += ":11371"
	}
	return address.String()
}

// keyrings are apt's files of keys.
type keyrings struct {
	converge.Seen
	keys map[string][]publicKey
	// unread has the error of each file that is no keyring.
	unread map[string]error
}

func (a *aptKey) read(ctx context.Context, work *converge.Work) (keyrings, error) {
	files := "/etc/apt/trusted.gpg /etc/apt/trusted.gpg.d/*.gpg /etc/apt/trusted.gpg.d/*.asc"
	if a.Keyring != "" {
		files = script.Path(a.Keyring)
	}
	seen, err := converge.Read(ctx, work.Host, converge.If("command -v apt-key", "apt-key"), files)
	rings := keyrings{seen, map[string][]publicKey{}, map[string]error{}}
	for path, content := range seen.Files {
		var failure error
		if rings.keys[path], failure = parseKeys(content); failure != nil {
			rings.unread[path] = fmt.Errorf("%s is not a keyring that apt reads: %w", path, failure)
		}
	}
	return rings, err
}

func (r keyrings) all() (keys []publicKey, ids []string) {
	for _, path := range r.Paths("") {
		for _, key := range r.keys[path] {
			keys, ids = append(keys, key), append(ids, key.ids...)
		}
	}
	return keys, ids
}

func (a *aptKey) look(ctx context.Context, work *converge.Work) error {
	rings, err := a.read(ctx, work)
	if err != nil {
		return err
	}
	trusted, ids := rings.all()
	id := parseID(a.ID)
	if id == "" || a.State == "present" && !hasKey(trusted, id) {
		if err := a.fetch(ctx, work.Host); err != nil {
			return err
		}
		id = cmp.Or(id, a.offered[0].ids[0])
	}
	long := id[max(0, len(id)-16):]
	for i, each := range ids {
		ids[i] = each[16-len(long):]
	}
	work.Result.Values = value.NewDict("id", cmp.Or(a.ID, id), "key_id", id, "fp", long, "short_id", id[len(id)-8:], "before", ids)
	work.Outcome = value.NewDict("after", ids)
	if a.State == "absent" {
		return rings.remove(ctx, work, id)
	}
	missing := slices.DeleteFunc(slices.Clone(a.offered), func(key publicKey) bool {
		return !slices.ContainsFunc(key.fingerprints, func(each string) bool { return !hasKey(trusted, each) })
	})
	if len(missing) == 0 {
		return nil
	}
	path := "/etc/apt/trusted.gpg"
	if !rings.Has("apt-key") {
		path += ".d/" + long + ".gpg"
	}
	path = script.Operand(cmp.Or(a.Keyring, path))
	if err := rings.unread[path]; err != nil {
		return err
	}
	// A key that has gained a subkey takes the place of its old self.
	kept := slices.DeleteFunc(rings.keys[path], func(key publicKey) bool { return hasKey(missing, key.fingerprints[0]) })
	return rings.write(ctx, work, path, append(kept, missing...))
}

func (r keyrings) write(ctx context.Context, work *converge.Work, path string, keys []publicKey) error {
	if len(keys) == 0 {
		work.Remove(converge.Seen{Files: map[string]string{path: "(a keyring)\n"}}, path)
		return nil
	}
	return work.Write(ctx, r.Seen, converge.File{Path: path, Text: keyring(keys, strings.HasSuffix(path, ".asc"))})
}

func (r keyrings) remove(ctx context.Context, work *converge.Work, id string) error {
	for _, path := range r.Paths("") {
		if err := r.unread[path]; err != nil {
			work.Warn("%v", err)
		}
		if !hasKey(r.keys[path], id) {
			continue
		}
		if err := r.write(ctx, work, path, slices.DeleteFunc(r.keys[path], func(key publicKey) bool { return key.isNamed(id) })); err != nil {
			return err
		}
	}
	return nil
}
