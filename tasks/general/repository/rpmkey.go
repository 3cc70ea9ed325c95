package repository

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/tasks/general/download"
	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/hostfile"
	"rdmarun/transport"
)

type rpmKeyArgs struct {
	Key           string   `arg:"key,required" doc:"A URL or a file on the host; or the id of a key that is there already, or is to be removed."`
	State         string   `arg:"state" default:"present" choices:"present,absent" doc:"Whether rpm trusts it."`
	Fingerprints  []string `arg:"fingerprint" doc:"Fingerprints, one of which the key must have."`
	ValidateCerts bool     `arg:"validate_certs" default:"true" doc:"Verify the certificate of the URL's server."`
}

func (a rpmKeyArgs) Validate() error {
	for _, text := range a.Fingerprints {
		if len(parseID(text)) < 40 {
			return fmt.Errorf("%q is not a whole fingerprint", text)
		}
	}
	return nil
}

func rpmKeyModule() *module.Module {
	return module.New(module.Info{
		Name:    "rpm_key",
		Summary: "Add or remove a key that rpm trusts.",
		Details: "The host downloads a URL, even in check mode, and needs no gpg. The result is read back.",
		Example: `- rpm_key:
    key: https://mirror.example.org/rdma/KEY`,
	}, planRPMKey)
}

// readKeys reads at least one key from a URL or a file of the host.
func readKeys(ctx context.Context, host *module.Host, place string, validateCerts bool) ([]publicKey, error) {
	if download.IsURL(place) {
		text, err := download.Source{URL: place, ValidateCerts: validateCerts}.Read(ctx, host)
		if err != nil {
			return nil, err
		}
		return someKeys("the download", text)
	}
	if err := host.Expand(ctx, &place); err != nil {
		return nil, err
	}
	view, err := hostfile.Survey{Paths: []string{place}, Read: place}.Run(ctx, host)
	if err != nil {
		return nil, err
	}
	if !view.At(place).Followed().Exists() {
		return nil, fmt.Errorf("%s does not exist", place)
	}
	return someKeys(place, view.Content)
}

func someKeys(origin, text string) ([]publicKey, error) {
	keys, err := parseKeys(text)
	if err == nil && len(keys) == 0 {
		err = errNoKey
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", origin, err)
	}
	return keys, nil
}

const listRPMKeys = `rpm -q rpm >/dev/null; [ $? -le 1 ] || exit
rpm -qa gpg-pubkey --qf '\n@@%{NAME}-%{VERSION}-%{RELEASE}\n%{DESCRIPTION}'`

func planRPMKey(ctx context.Context, host *module.Host, args rpmKeyArgs) (_ module.Plan, err error) {
	var keys []publicKey
	ids := []string{parseID(args.Key)}
	if ids[0] == "" {
		if keys, err = readKeys(ctx, host, args.Key, args.ValidateCerts); err != nil {
			return module.Plan{}, err
		}
		ids = lists.Map(keys, func(key publicKey) string { return key.fingerprints[0] })
		if len(args.Fingerprints) > 0 && !slices.ContainsFunc(args.Fingerprints, func(text string) bool { return hasKey(keys, parseID(text)) }) {
			return module.Plan{}, fmt.Errorf("the key's fingerprint is %s, not %s", strings.Join(ids, ", "), strings.Join(args.Fingerprints, " or "))
		}
	}
	return converge.Plan(ctx, host, func(ctx context.Context, work *converge.Work) error { return args.look(ctx, work, ids, keys) })
}

func (a rpmKeyArgs) look(ctx context.Context, work *converge.Work, ids []string, keys []publicKey) error {
	listing, err := work.Host.Output(ctx, "listing rpm's keys", listRPMKeys)
	if err != nil {
		return err
	}
	for i, id := range ids {
		var holders []string
		for entry := range strings.SplitSeq(listing, "\n@@") {
			name, description, _ := strings.Cut(entry, "\n")
			// A key that cannot be read is not the one that was.
			if trusted, _ := parseKeys(description); hasKey(trusted, id) {
				holders = append(holders, name)
			}
		}
		switch {
		case a.State == "absent" && len(holders) > 0:
			work.Diff("rpm's keys", id, "")
			work.Command("rpm still has "+id, "removing the key "+id, transport.Quote(append([]string{"rpm", "--erase", "--allmatches"}, holders...)...))
		case a.State == "absent" || len(holders) > 0:
		case keys == nil:
			return errors.New("rpm does not have the key " + id + ": give its file or URL")
		default:
			work.Diff("rpm's keys", "", id)
			work.Command("rpm lacks "+id, "importing the key "+id, `file=$(mktemp)`, `trap 'rm -f "$file"' EXIT`,
				transport.Quote("printf", "%s", keyring(keys[i:i+1], true))+` >"$file"`, `rpm --import "$file"`)
		}
	}
	return nil
}
