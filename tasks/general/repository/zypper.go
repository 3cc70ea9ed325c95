package repository

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/tasks/general/download"
	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

type zypperArgs struct {
	Name        string `arg:"name" doc:"The repository's alias."`
	Repo        string `arg:"repo" doc:"Its URL, or that of a .repo file which describes it; or * with runrefresh."`
	State       string `arg:"state" default:"present" choices:"present,absent" doc:"Whether zypper has it."`
	Description string `arg:"description" doc:"Its name for people."`
	NoGPGCheck  bool   `arg:"disable_gpg_check" doc:"Do not check its signatures."`
	Autorefresh bool   `arg:"autorefresh" aliases:"refresh" default:"true" doc:"Have zypper refresh it when it is used."`
	Priority    int    `arg:"priority" min:"0" doc:"From 1, the highest."`
	Enabled     bool   `arg:"enabled" default:"true" doc:"Whether it is used."`
	Overwrite   bool   `arg:"overwrite_multiple" doc:"Where one repository has the alias and another the URL, replace both."`
	ImportKeys  bool   `arg:"auto_import_keys" doc:"After a change, refresh it and trust its keys."`
	RunRefresh  bool   `arg:"runrefresh" doc:"Refresh it now. That alone is no change."`
}

func (a zypperArgs) Validate() error {
	switch {
	case strings.HasPrefix(a.Name, "-") || strings.HasPrefix(a.Repo, "-"):
		return errors.New("name and repo cannot start with -")
	case a.Repo == "*" && !a.RunRefresh:
		return errors.New("repo: * needs runrefresh")
	case a.Repo == "*":
	case a.State == "absent" && a.Name+a.Repo == "":
		return errors.New("state: absent needs name or repo")
	case a.State == "present" && (a.Repo == "" || a.Name == "" && !strings.HasSuffix(a.Repo, ".repo")):
		return errors.New("state: present needs repo and, unless that is a .repo file, name")
	}
	return nil
}

func zypperModule() *module.Module {
	return module.New(module.Info{
		Name:    "zypper_repository",
		Summary: "Add or remove a repository for zypper.",
		Details: "The result is read back. The URL is given to zypper as an argument, so keep a password in zypper's credentials file. It returns repodata and state.",
		Example: `- zypper_repository:
    name: site-rdma
    repo: https://mirror.example.org/rdma/sles15`,
	}, planZypper)
}

const zypperCommand = "ZYPP_LOCK_TIMEOUT=300 zypper --non-interactive --quiet "

// zypperRepository is an entry of zypper's list.
type zypperRepository struct {
	Alias       string `xml:"alias,attr"`
	Name        string `xml:"name,attr"`
	Priority    int    `xml:"priority,attr"`
	Enabled     bool   `xml:"enabled,attr"`
	Autorefresh bool   `xml:"autorefresh,attr"`
	GPGCheck    bool   `xml:"gpgcheck,attr"`
	URL         string `xml:"url"`
}

func planZypper(ctx context.Context, host *module.Host, args zypperArgs) (module.Plan, error) {
	if strings.HasSuffix(args.Repo, ".repo") {
		if err := args.readFile(ctx, host); err != nil {
			return module.Plan{}, err
		}
	}
	var stages []converge.Stage
	if args.Repo != "*" {
		stages = append(stages, converge.Looking(host, args.look))
	}
	if args.RunRefresh && args.State == "present" && !host.CheckMode {
		stages = append(stages, func(context.Context) (module.Plan, error) {
			return module.Plan{Apply: func(ctx context.Context, result *module.Result) error {
				result.Changed = false
				return script.Do(ctx, host, "refreshing", args.refreshCommand())
			}}, nil
		})
	}
	return converge.Sequence(ctx, host, stages...)
}

func (a *zypperArgs) readFile(ctx context.Context, host *module.Host) error {
	source := download.Source{URL: a.Repo, ValidateCerts: true}
	if !download.IsURL(a.Repo) {
		source.URL = "file://" + a.Repo
	}
	text, err := source.Read(ctx, host)
	if err != nil {
		return err
	}
	headings := sectionHeading.FindAllStringSubmatchIndex(text, -1)
	if len(headings) != 1 {
		return fmt.Errorf("the .repo file describes %d repositories, not one", len(headings))
	}
	settings := parseSettings(text[headings[0][1]:])
	a.Name, a.Repo, a.Description = text[headings[0][2]:headings[0][3]], settings["baseurl"], cmp.Or(settings["name"], a.Description)
	if on, err := value.Bool(settings["enabled"]); err == nil {
		a.Enabled = on
	}
	if on, err := value.Bool(settings["autorefresh"]); err == nil {
		a.Autorefresh = on
	}
	if on, err := value.Bool(settings["gpgcheck"]); err == nil {
		a.NoGPGCheck = !on
	}
	return a.Validate()
}

func (a zypperArgs) refreshCommand() string {
	var words script.Argv
	words.AddIf(a.ImportKeys, "--gpg-auto-import-keys")
	words.Add("refresh", "--force")
	words.AddIf(a.Repo != "*", "--repo", a.Name)
	return zypperCommand + transport.Quote(words...)
}

// hasURL allows for zypper's filling in of variables and its spelling of a folder.
func (r zypperRepository) hasURL(address string) bool {
	tidy := func(text string) string {
		return strings.TrimRight(strings.NewReplacer("dir://", "", "dir:", "", "file://", "", "file:", "").Replace(text), "/")
	}
	pattern := "^" + strings.Join(lists.Map(zypperVariable.Split(tidy(address), -1), regexp.QuoteMeta), "[^/]+") + "$"
	matched, _ := regexp.MatchString(pattern, tidy(r.URL)) // every part is quoted
	return address != "" && matched
}

var zypperVariable = regexp.MustCompile(`\$\{?(releasever(_m[a-z]+)?|basearch|arch)\}?`)

func (a zypperArgs) isMetBy(r zypperRepository) bool {
	return r.Alias == a.Name && r.hasURL(a.Repo) && r.Name == cmp.Or(a.Description, r.Name) && r.Priority == cmp.Or(a.Priority, r.Priority) &&
		r.Enabled == a.Enabled && r.Autorefresh == a.Autorefresh && r.GPGCheck != a.NoGPGCheck
}

func (a zypperArgs) look(ctx context.Context, work *converge.Work) error {
	// 6 says that there is no repository.
	output, err := work.Host.Output(ctx, "listing repositories", script.SystemPath+zypperCommand+"--xmlout repos || [ $? = 6 ]")
	if err != nil {
		return err
	}
	var listing struct {
		Repositories []zypperRepository `xml:"repo-list>repo"`
	}
	if err := xml.Unmarshal([]byte(output), &listing); err != nil {
		return fmt.Errorf("reading zypper's list of repositories: %w", err)
	}
	old := slices.DeleteFunc(listing.Repositories, func(r zypperRepository) bool { return r.Alias != a.Name && !r.hasURL(a.Repo) })
	work.Result.Values = value.NewDict("state", a.State, "repodata", value.NewDict("alias", a.Name, "url", a.Repo, "name", a.Description))
	switch {
	case a.State == "present" && len(old) == 1 && a.isMetBy(old[0]):
		return nil
	case a.State == "present" && len(old) > 1 && !a.Overwrite:
		return fmt.Errorf("the repositories %s and %s both match: overwrite_multiple would replace them", old[0].Alias, old[1].Alias)
	}
	for _, r := range old {
		work.Diff("zypper's repositories", r.Alias, "")
		work.Command("zypper has another "+r.Alias, "removing "+r.Alias, zypperCommand+transport.Quote("removerepo", r.Alias))
	}
	if a.State == "present" {
		work.Diff("zypper's repositories", "", a.Name)
		work.Command("zypper lacks "+a.Name, "adding "+a.Name, a.addCommands()...)
	}
	return nil
}

func (a zypperArgs) addCommands() []string {
	words := script.Argv{
		"addrepo", "--name", cmp.Or(a.Description, a.Name), "--priority", strconv.Itoa(cmp.Or(a.Priority, 99)),
		map[bool]string{false: "--gpgcheck", true: "--no-gpgcheck"}[a.NoGPGCheck],
	}
	words.AddIf(!a.Enabled, "--disable")
	words.AddIf(a.Autorefresh, "--refresh")
	commands := []string{zypperCommand + transport.Quote(append(words, a.Repo, a.Name)...)}
	if a.ImportKeys && a.Enabled && !a.RunRefresh {
		commands = append(commands, a.refreshCommand())
	}
	return commands
}
