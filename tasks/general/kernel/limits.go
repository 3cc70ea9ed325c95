package kernel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/script"
)

type limitsArgs struct {
	Domain  string `arg:"domain,required" doc:"A user, @group, range of ids, or *. On Debian and Ubuntu, * leaves out root."`
	Type    string `arg:"limit_type,required" choices:"hard,soft,-" doc:"- is both."`
	Item    string `arg:"limit_item,required" choices:"core,data,fsize,memlock,nofile,rss,stack,cpu,nproc,as,maxlogins,maxsyslogins,priority,locks,sigpending,msgqueue,nice,rtprio,chroot" doc:"What is limited."`
	Value   string `arg:"value,required" doc:"A number, or unlimited, infinity or -1. nice and priority are from -20 to 19."`
	Dest    string `arg:"dest,expand" default:"/etc/security/limits.conf" doc:"The file, which is created if need be."`
	UseMin  bool   `arg:"use_min" doc:"Keep the file's value if it is lower."`
	UseMax  bool   `arg:"use_max" doc:"Keep the file's value if it is higher."`
	Comment string `arg:"comment" doc:"A comment for the line, when it is written."`
	Backup  bool   `arg:"backup" doc:"Keep the old file beside the new one, with the time in its name."`
}

func (a limitsArgs) Validate() error {
	_, valid := a.amount(a.Value)
	switch {
	case a.UseMin && a.UseMax:
		return errors.New("give use_min or use_max, not both")
	case strings.ContainsAny(a.Domain+a.Value, " \t#"):
		return errors.New("domain and value must each be one word, without #")
	case !valid && a.Item != "chroot":
		return fmt.Errorf("%q is not a value for %s", a.Value, a.Item)
	}
	return oneLine(a.Domain, a.Value, a.Comment, a.Dest)
}

func (a limitsArgs) amount(text string) (int64, bool) {
	n, err := strconv.ParseInt(text, 10, 64)
	switch {
	case a.Item == "nice" || a.Item == "priority":
		return n, err == nil && n >= -20 && n <= 19
	case slices.Contains([]string{"unlimited", "infinity", "-1"}, text):
		return math.MaxInt64, true
	}
	return n, err == nil && n >= 0
}

func limitsModule() *module.Module {
	return module.New(module.Info{
		Name:    "pam_limits",
		Summary: "Set a limit for logins.",
		Details: "A limit holds from the next login, and not for services. After a change of memlock, rdmarun logs in again. It returns the line as msg, and backup_file.",
		Example: `- pam_limits:
    domain: "*"
    limit_type: "-"
    limit_item: nofile
    value: 65536`,
	}, converge.Planner(limitsArgs.look))
}

func (a limitsArgs) look(ctx context.Context, work *converge.Work) error {
	a.Dest = script.Operand(a.Dest)
	seen, err := converge.Read(ctx, work.Host, "", script.Path(a.Dest))
	if err != nil {
		return err
	}
	text, line := a.edit(seen.Files[a.Dest])
	work.Result.Set("msg", line)
	err = work.Write(ctx, seen, converge.File{Path: a.Dest, Text: text, Backup: a.Backup})
	if a.Item == "memlock" {
		work.LogInAgain()
	}
	return err
}

// edit returns the new text, and its line for the limit.
func (a limitsArgs) edit(text string) (edited, found string) {
	format := func(comment string) string {
		line := strings.Join([]string{a.Domain, a.Type, a.Item, a.Value}, "\t")
		if comment = cmp.Or(a.Comment, comment); comment != "" {
			line += "\t#" + comment
		}
		return line
	}
	edited = converge.Rewrite(text, func(line string) string {
		words := converge.Words(line)
		if len(words) != 4 || words[0] != a.Domain || words[1] != a.Type || words[2] != a.Item {
			return line
		}
		if found = line; !a.accepts(words[3]) {
			_, comment, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "#")
			found = format(comment) + "\n"
		}
		return found
	})
	if found == "" {
		return converge.Append(text, format("")), format("") + "\n"
	}
	return edited, found
}

func (a limitsArgs) accepts(present string) bool {
	has, valid := a.amount(present)
	wanted, _ := a.amount(a.Value)
	return present == a.Value || valid && (a.UseMax && has >= wanted || a.UseMin && has <= wanted)
}
