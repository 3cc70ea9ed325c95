package system

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/text/answer"
	"rdmarun/internal/text/source"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

type setupArgs struct {
	Filter   []string `arg:"filter" doc:"Patterns, as in ansible_mem*, of the facts to keep."`
	Subsets  []string `arg:"gather_subset" default:"all" doc:"Which of all, min, hardware, network and virtual to gather; a leading ! leaves one out. Ansible's finer names select the subset that holds them."`
	FactPath string   `arg:"fact_path" default:"/etc/ansible/facts.d" doc:"The host's folder of .fact files, which become ansible_local: JSON, INI, or programs that print either."`
	Parallel bool     `arg:"parallel" doc:"It has no effect, since one script gathers everything."`
	Timeout  int      `arg:"gather_timeout,seconds" default:"2" min:"1" doc:"How many seconds to wait for the size of a mount, and for DNS."`
}

// subset is a part of the facts, with the sh that finds them out.
type subset struct {
	name string
	// finer are Ansible's names for parts of it.
	finer  string
	files  string
	script script.File
	parse  func(gathered) *value.Dict
}

func subsets() []subset {
	return []subset{
		{"min", "apparmor local ssh_pub_keys ssh_host_pub_keys architecture cmdline date_time distribution distribution_major_version distribution_release distribution_version dns effective_group_ids " +
			"effective_user_id env fips kernel kernel_version lsb machine machine_id os_family pkg_mgr platform real_user_id selinux service_mgr " +
			"is_chroot loadavg python python_version system user user_dir user_gecos user_gid user_id user_shell user_uid", platformFiles, script.FindPackageManager + platformScript, platformFacts},
		{"hardware", "devices mounts processor processor_cores processor_count", hardwareFiles + deviceFiles, hardwareScript, hardwareFacts},
		{"network", "all_ipv4_addresses all_ipv6_addresses default_ipv4 default_ipv6 interfaces", networkFiles, networkScript, networkFacts},
		{"virtual", "virtualization_role virtualization_type", virtualFiles, virtualScript, virtualFacts},
	}
}

func (a setupArgs) chosen() ([]subset, error) {
	all := subsets()
	known := append([]string{"all"}, lists.Map(all, func(s subset) string { return s.name })...)
	explicit := map[string]bool{}
	anyAdded := false
	for _, word := range a.Subsets {
		name, dropped := strings.CutPrefix(word, "!")
		i := slices.IndexFunc(all, func(s subset) bool { return slices.Contains(strings.Fields(s.finer), name) })
		switch {
		case slices.Contains(known, name):
			explicit[name] = explicit[name] || !dropped
		case dropped:
			// Leaving out a part saves nothing, and what rdmarun lacks is left out anyway.
		case i >= 0:
			explicit[all[i].name] = true
		default:
			return nil, source.Problem{Message: fmt.Sprintf("gather_subset: rdmarun does not support %q", name), Hint: source.Suggest(name, known), Unsupported: true}
		}
		anyAdded = anyAdded || !dropped
	}
	everything, named := explicit["all"]
	everything = everything || !named && !anyAdded
	return slices.DeleteFunc(all, func(s subset) bool {
		if wanted, named := explicit[s.name]; named {
			return !wanted
		}
		return s.name != "min" && !everything
	}), nil
}

func (a setupArgs) filter() (*regexp.Regexp, error) {
	patterns := lists.Map(a.Filter, script.GlobExpression)
	if len(patterns) == 0 {
		patterns = []string{".*"}
	}
	return regexp.Compile("^(ansible_)?(" + strings.Join(patterns, "|") + ")$")
}

func (a setupArgs) Validate() error {
	_, subsetErr := a.chosen()
	_, filterErr := a.filter()
	return errors.Join(subsetErr, filterErr)
}

func setupModule() *module.Module {
	return module.New(module.Info{
		Name:    "setup",
		Aliases: []string{"gather_facts"},
		Summary: "Gather facts about a host.",
		Details: "A play does this first, unless it has gather_facts: false. Each fact is both ansible_NAME and ansible_facts.NAME. " +
			"A fact that the host cannot tell is left undefined.\n\n" +
			"min: distribution, distribution_version, distribution_major_version, distribution_release, os_family, lsb, system, kernel, architecture, " +
			"hostname, nodename, fqdn, domain, machine_id, pkg_mgr, service_mgr, selinux, apparmor, cmdline, proc_cmdline, dns, env, local, ssh_host_key_TYPE_public, date_time, loadavg, is_chroot, userspace_bits, python and python_version (where there is one), user_id, user_uid, user_dir and the like.\n\n" +
			"hardware: memtotal_mb, memory_mb, processor, processor_count, processor_cores, processor_vcpus, product_name, system_vendor, form_factor, bios_version, uptime_seconds, mounts and devices (without links and uuids).\n\n" +
			"network: interfaces, one fact for each interface, all_ipv4_addresses, default_ipv4 and their IPv6 twins. Addresses need the ip program.\n\n" +
			"virtual: virtualization_type and virtualization_role.",
		Example: `- setup:
    gather_subset: ["!all", network]`,
	}, planSetup)
}

// gathered is what the host said: its script's answer, and its files by path.
type gathered struct {
	answer.Answer
	files map[string]string
}

func (a gathered) file(path string) string { return strings.TrimSpace(a.files[path]) }

// setupPrelude reads the environment before the script alters it.
const setupPrelude = "exec 2>/dev/null; section env; env -0; export LC_ALL=C\n" + script.SystemPath

func parseAnswers(output string) gathered {
	found := gathered{Answer: answer.Parse(output), files: map[string]string{}}
	for part := range strings.SplitSeq("\n"+found.Text("files"), "\n==> /") {
		if name, content, headed := strings.Cut(part, " <==\n"); headed {
			found.files["/"+name] = content
		}
	}
	return found
}

// deadline ends a read of sysfs that a hung driver never answers.
func (a setupArgs) deadline() time.Duration {
	return 2*time.Minute + 4*time.Duration(a.Timeout)*time.Second
}

func planSetup(ctx context.Context, host *module.Host, args setupArgs) (module.Plan, error) {
	chosen, _ := args.chosen() // Validate has refused what is malformed.
	filter, _ := args.filter()
	text, files := answer.Writer+setupPrelude+script.Assign("timeout", strconv.Itoa(args.Timeout), "is_root", script.IsRoot,
		"fact_path", script.Operand(cmp.Or(args.FactPath, "/dev/null")), "pythons", pythons(host)), "/dev/null"
	for _, s := range chosen {
		text, files = text+s.script.Text(), files+" "+s.files
	}
	// One head reads all the files, each under a heading.
	ran, err := host.Run(ctx, transport.Command{Script: text + "section files; head -c 4000000 " + files + "\nsection end", Timeout: args.deadline()})
	if err != nil {
		return module.Plan{}, err
	}
	found := parseAnswers(string(ran.Stdout))
	if !found.Has("end") || ran.Truncated {
		return module.Plan{}, fmt.Errorf("the host's facts are incomplete (exit status %d)", ran.Status)
	}
	result, prefixed := module.Result{Facts: value.NewDict(), Warnings: setupWarnings(found)}, value.NewDict()
	for _, s := range chosen {
		for key, fact := range s.parse(found).All() {
			// An interface named like a fact must not take its place.
			if name := "ansible_" + value.Text(key); filter.MatchString(name) && !result.Facts.Has(key) {
				result.Facts.Set(key, fact)
				prefixed.Set(name, fact)
			}
		}
	}
	if filter.MatchString("module_setup") {
		result.Facts.Set("module_setup", true)
		prefixed.Set("module_setup", true)
	}
	result.Set("ansible_facts", prefixed)
	return module.Plan{Result: result}, nil
}

func setupWarnings(found gathered) []string {
	_, warnings := localFacts(found)
	if found.Has("slow_dns") {
		warnings = append(warnings, "DNS did not answer in time, so ansible_fqdn is the host's own name")
	}
	return warnings
}

func sortedDict[V any](values map[string]V) *value.Dict {
	dict := value.NewDict()
	for _, key := range slices.Sorted(maps.Keys(values)) {
		dict.Set(key, values[key])
	}
	return dict
}
