package load

import (
	"fmt"
	"slices"
	"strings"
)

// HostListing returns the hosts of each play, for --list-hosts.
func (p *Plan) HostListing() string {
	return p.listing(func(out *strings.Builder, play *Play) {
		fmt.Fprintf(out, "  hosts (%d):\n", len(play.Hosts))
		for _, host := range play.Hosts {
			fmt.Fprintf(out, "    %s\n", host)
		}
	})
}

// TaskListing returns the tasks that the tags select, for --list-tasks.
func (p *Plan) TaskListing() string {
	return p.listing(func(out *strings.Builder, play *Play) {
		out.WriteString("  tasks:\n")
		for task := range Tasks(play.Steps) {
			if task.Implicit {
				continue
			}
			tags := slices.Compact(slices.Sorted(slices.Values(task.Tags)))
			fmt.Fprintf(out, "    %s\tTAGS: [%s]\n", task.Title(task.WrittenName()), strings.Join(tags, ", "))
		}
	})
}

// TagListing returns the tags of each play's selected tasks, for --list-tags.
func (p *Plan) TagListing() string {
	return p.listing(func(out *strings.Builder, play *Play) {
		var tags []string
		for task := range Tasks(play.Steps) {
			if !task.Implicit {
				tags = append(tags, task.Tags...)
			}
		}
		slices.Sort(tags)
		fmt.Fprintf(out, "  TASK TAGS: [%s]\n", strings.Join(slices.Compact(tags), ", "))
	})
}

func (p *Plan) listing(list func(*strings.Builder, *Play)) string {
	var out strings.Builder
	for i, play := range p.Plays {
		if i > 0 {
			out.WriteString("\n")
		}
		fmt.Fprintf(&out, "play #%d (%s): %s\n", i+1, play.Pattern, play.Name)
		list(&out, play)
	}
	return out.String()
}
