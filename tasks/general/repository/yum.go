package repository

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/hostfile"
	"rdmarun/tasks/host/script"
)

type yumArgs struct {
	Name         string   `arg:"name,required" doc:"The repository's id."`
	State        string   `arg:"state" default:"present" choices:"present,absent" doc:"Whether the file has the repository."`
	File         string   `arg:"file" doc:"The file, without .repo, if not named after the id."`
	Folder       string   `arg:"reposdir" default:"/etc/yum.repos.d" doc:"The folder of that file."`
	Description  string   `arg:"description" doc:"The repository's name for people."`
	BaseURL      []string `arg:"baseurl" doc:"Where the repository is."`
	Metalink     string   `arg:"metalink" doc:"The URL of a metalink, in place of baseurl."`
	Mirrorlist   string   `arg:"mirrorlist" doc:"The URL of a list of mirrors, in place of baseurl."`
	Enabled      *bool    `arg:"enabled" doc:"Whether it is used."`
	GPGCheck     *bool    `arg:"gpgcheck" doc:"Check the packages' signatures."`
	RepoCheck    *bool    `arg:"repo_gpgcheck" doc:"Check the index's signature."`
	GPGKey       []string `arg:"gpgkey" doc:"The URLs of its keys."`
	Exclude      []string `arg:"exclude" aliases:"excludepkgs" doc:"Packages not to take from it."`
	Include      []string `arg:"includepkgs" doc:"The only packages to take from it."`
	Priority     string   `arg:"priority" doc:"From 1, the highest, to 99."`
	Cost         string   `arg:"cost" doc:"Among equals, the cheapest is used."`
	Hotfixes     *bool    `arg:"module_hotfixes" doc:"Offer packages that a module would hide."`
	Groups       *bool    `arg:"enablegroups" doc:"Use its groups of packages."`
	CountMe      *bool    `arg:"countme" doc:"Let its mirrors count this host."`
	Optional     *bool    `arg:"skip_if_unavailable" doc:"Go on if it cannot be reached."`
	Expire       string   `arg:"metadata_expire" doc:"How long its index is good for."`
	Timeout      string   `arg:"timeout" doc:"Seconds to wait for a connection."`
	Retries      string   `arg:"retries" doc:"How often to try a download."`
	Bandwidth    string   `arg:"bandwidth" doc:"The bytes a second that throttle is a share of."`
	Throttle     string   `arg:"throttle" doc:"The most that downloads may take."`
	IPResolve    string   `arg:"ip_resolve" choices:"4,6,IPv4,IPv6,whatever" doc:"The kind of address to use."`
	Username     string   `arg:"username" doc:"The user for the repository."`
	Password     string   `arg:"password" doc:"That user's password."`
	Proxy        string   `arg:"proxy" doc:"The URL of a proxy, or _none_."`
	ProxyUser    string   `arg:"proxy_username" doc:"The user for the proxy."`
	ProxySecret  string   `arg:"proxy_password" doc:"That user's password."`
	SSLVerify    *bool    `arg:"sslverify" aliases:"validate_certs" doc:"Verify the server's certificate."`
	CACert       string   `arg:"sslcacert" aliases:"ca_cert" doc:"The authorities to verify it by."`
	ClientCert   string   `arg:"sslclientcert" aliases:"client_cert" doc:"The certificate to present."`
	ClientKey    string   `arg:"sslclientkey" aliases:"client_key" doc:"Its key."`
	Failover     string   `arg:"failovermethod" choices:"roundrobin,priority" doc:"For yum 3: how it picks a URL."`
	Caching      string   `arg:"http_caching" choices:"all,packages,none" doc:"For yum 3: what proxies may cache."`
	ListExpire   string   `arg:"mirrorlist_expire" doc:"For yum 3: how long a list of mirrors is good for."`
	KeyAuthority string   `arg:"gpgcakey" doc:"For yum 3: the URL of the key that signs its keys."`
	Async        *bool    `arg:"async" doc:"For yum 3: download several packages at once."`
	KeepAlive    *bool    `arg:"keepalive" doc:"For yum 3: keep connections open."`
	Protect      *bool    `arg:"protect" doc:"For yum 3: keep other repositories from updating its packages."`
	S3           *bool    `arg:"s3_enabled" doc:"For yum's S3 plugin."`
	hostfile.Attributes
}

func (a yumArgs) settings() map[string]string {
	settings := map[string]string{
		"name": a.Description, "baseurl": strings.Join(a.BaseURL, "\n"), "metalink": a.Metalink, "mirrorlist": a.Mirrorlist,
		"gpgkey": strings.Join(a.GPGKey, "\n"), "exclude": strings.Join(a.Exclude, " "), "includepkgs": strings.Join(a.Include, " "),
		"priority": a.Priority, "cost": a.Cost, "metadata_expire": a.Expire, "timeout": a.Timeout, "retries": a.Retries,
		"bandwidth": a.Bandwidth, "throttle": a.Throttle, "ip_resolve": a.IPResolve, "username": a.Username, "password": a.Password,
		"proxy": a.Proxy, "proxy_username": a.ProxyUser, "proxy_password": a.ProxySecret,
		"sslcacert": a.CACert, "sslclientcert": a.ClientCert, "sslclientkey": a.ClientKey,
		"failovermethod": a.Failover, "http_caching": a.Caching, "mirrorlist_expire": a.ListExpire, "gpgcakey": a.KeyAuthority,
	}
	for key, on := range map[string]*bool{
		"enabled": a.Enabled, "gpgcheck": a.GPGCheck, "repo_gpgcheck": a.RepoCheck, "module_hotfixes": a.Hotfixes,
		"enablegroups": a.Groups, "countme": a.CountMe, "skip_if_unavailable": a.Optional, "sslverify": a.SSLVerify,
		"async": a.Async, "keepalive": a.KeepAlive, "protect": a.Protect, "s3_enabled": a.S3,
	} {
		if on != nil {
			settings[key] = map[bool]string{false: "0", true: "1"}[*on]
		}
	}
	for key, text := range settings {
		settings[key] = strings.Join(slices.DeleteFunc(lists.Map(script.Lines(text), strings.TrimSpace), func(line string) bool { return line == "" }), "\n")
	}
	maps.DeleteFunc(settings, func(_, text string) bool { return text == "" })
	return settings
}

var repositoryID = regexp.MustCompile(`^[\w.:-]+$`)

func (a yumArgs) Validate() error {
	switch {
	case !repositoryID.MatchString(a.Name):
		return fmt.Errorf("dnf would not take %q as an id: use letters, digits, and . : - _", a.Name)
	case a.State == "present" && a.Description == "":
		return errors.New("state: present needs a description")
	case a.State == "present" && len(a.BaseURL) == 0 && a.Metalink == "" && a.Mirrorlist == "":
		return errors.New("state: present needs baseurl, metalink or mirrorlist")
	}
	return errors.Join(checkFileName(a.File), a.RefusePreserve())
}

func yumModule() *module.Module {
	return module.New(module.Info{
		Name:    "yum_repository",
		Summary: "Add or remove a repository for dnf and yum.",
		Details: "The repository gets exactly the settings that are given. The rest of its file is kept, and a file that loses its last repository is removed. It returns repo and state.",
		Example: `- yum_repository:
    name: site-rdma
    description: RDMA packages
    baseurl: https://mirror.example.org/rdma/el$releasever
    gpgkey: https://mirror.example.org/rdma/KEY
    gpgcheck: true`,
		Unsupported: hostfile.Unsupported("deltarpm_metadata_percentage", "deltarpm_percentage",
			"include", "metadata_expire_filter", "ssl_check_cert_permissions", "ui_repoid_vars"),
	}, converge.Planner(yumArgs.look))
}

func (a yumArgs) look(ctx context.Context, work *converge.Work) error {
	path := script.Operand(hostfile.Join(a.Folder, cmp.Or(a.File, a.Name)+".repo"))
	seen, err := converge.Read(ctx, work.Host, converge.If("[ -d "+script.Path(a.Folder)+" ]", "folder"), script.Path(path))
	if err != nil {
		return err
	}
	if !seen.Has("folder") && a.State == "present" {
		if err := work.Missing(fmt.Errorf("the folder %s does not exist", a.Folder)); err != nil {
			return err
		}
	}
	work.Result.Set("repo", a.Name)
	work.Result.Set("state", a.State)
	text := a.edit(seen.Files[path])
	switch {
	case a.State == "absent" && text == seen.Files[path]:
		return nil
	case !sectionHeading.MatchString(text):
		work.Remove(seen, path)
		return nil
	}
	return work.Write(ctx, seen, converge.File{Path: path, Text: text, Attributes: &a.Attributes})
}

var sectionHeading = regexp.MustCompile(`(?m)^\[([^\]\n]+)\].*\n?`)

func (a yumArgs) edit(text string) string {
	section, settings := "", a.settings()
	if a.State == "present" {
		section = "[" + a.Name + "]\n"
		for _, key := range slices.Sorted(maps.Keys(settings)) {
			section += key + " = " + strings.ReplaceAll(settings[key], "\n", "\n\t") + "\n"
		}
		section += "\n"
	}
	headings := sectionHeading.FindAllStringSubmatchIndex(text, -1)
	for i, at := range headings {
		end := len(text)
		if i+1 < len(headings) {
			end = headings[i+1][0]
		}
		if text[at[2]:at[3]] != a.Name {
			continue
		}
		if a.State == "present" && maps.Equal(parseSettings(text[at[1]:end]), settings) {
			return text
		}
		return text[:at[0]] + section + text[end:]
	}
	if section == "" {
		return text
	}
	return converge.Append(text, strings.TrimSuffix(section, "\n"))
}

func parseSettings(body string) map[string]string {
	settings, last := map[string]string{}, ""
	for line := range strings.Lines(body) {
		switch trimmed := strings.TrimSpace(line); {
		case trimmed == "" || trimmed[0] == '#' || trimmed[0] == ';':
		case last != "" && (line[0] == ' ' || line[0] == '\t'):
			settings[last] += "\n" + trimmed
		default:
			key, text, _ := strings.Cut(trimmed, "=")
			last = strings.TrimSpace(key)
			settings[last] = strings.TrimSpace(text)
		}
	}
	return settings
}
