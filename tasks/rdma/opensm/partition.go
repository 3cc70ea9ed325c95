package opensm

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
)

const defaultPKey = 0x7fff

type partition struct {
	Name    string   `arg:"name,required" doc:"A name for OpenSM's log."`
	PKey    pkey     `arg:"pkey,required" doc:"The partition key, from 0x0001 to 0x7fff, which is the default partition's. The membership bit 0x8000 is ignored."`
	IPoIB   bool     `arg:"ipoib" default:"true" doc:"Create the broadcast group that IPoIB needs."`
	MTU     int      `arg:"mtu" choices:"256,512,1024,2048,4096" doc:"The broadcast group's MTU; OpenSM's default is 2048. An IPoIB MTU of 4092 needs 4096."`
	Rate    int      `arg:"rate_gbps" choices:"10,20,40,56,100,200,400" doc:"The broadcast group's rate, which slower ports cannot join; OpenSM's default is 10."`
	SL      int      `arg:"sl" min:"0" max:"15" doc:"The service level. It needs the option qos."`
	Full    []member `arg:"full" doc:"Full members: port GUIDs, all, all_cas, all_switches, all_routers or self. Without full and limited, all are."`
	Limited []member `arg:"limited" doc:"Limited members, who reach only full ones."`
}

var partitionName = regexp.MustCompile(`^[A-Za-z][\w.-]{0,30}$`)

func (p partition) Validate() error {
	switch {
	case !partitionName.MatchString(p.Name):
		return fmt.Errorf("name: %q must be a letter and up to 30 letters, digits, dots, dashes or underscores", p.Name)
	case !p.IPoIB && (p.MTU != 0 || p.Rate != 0):
		return errors.New("mtu and rate_gbps are those of the IPoIB broadcast group, and need ipoib")
	}
	return nil
}

type pkey uint16

func (*pkey) TypeName() string { return "integer" }

func (k *pkey) Decode(v any) error {
	n, ok := number(value.Text(v))
	if !ok || n > 0xffff || n&defaultPKey == 0 {
		return fmt.Errorf("%s is not a partition key, from 0x0001 to 0x7fff", value.Repr(v))
	}
	*k = pkey(n & defaultPKey)
	return nil
}

// member is a port's GUID or one of OpenSM's keywords.
type member string

func (*member) TypeName() string { return "string" }

func (m *member) Decode(v any) error {
	text := value.Text(v)
	if keyword := strings.ToUpper(text); slices.Contains([]string{"ALL", "ALL_CAS", "ALL_SWITCHES", "ALL_ROUTERS", "SELF"}, keyword) {
		*m = member(keyword)
		return nil
	}
	if _, isText := v.(string); isText {
		// sysfs writes a GUID as 0002:c903:0001:2345.
		text = "0x" + strings.TrimPrefix(strings.ReplaceAll(text, ":", ""), "0x")
	}
	guid, ok := number(text)
	if !ok || guid == 0 {
		return fmt.Errorf("%s is not a port's GUID, all, all_cas, all_switches, all_routers or self", value.Repr(v))
	}
	*m = member(fmt.Sprintf("0x%016x", guid))
	return nil
}

func checkPartitions(partitions []partition) error {
	for i, p := range partitions {
		for _, earlier := range partitions[:i] {
			if earlier.PKey == p.PKey {
				return fmt.Errorf("partitions %s and %s have the same pkey, 0x%04x", earlier.Name, p.Name, p.PKey)
			}
		}
	}
	return nil
}

// partitionsFile adds the default partition if it is left out: OpenSM would make
// every port a limited member of it, so that no two hosts could talk.
func partitionsFile(partitions []partition) string {
	if !slices.ContainsFunc(partitions, func(p partition) bool { return p.PKey == defaultPKey }) {
		partitions = slices.Concat([]partition{{Name: "Default", PKey: defaultPKey, IPoIB: true}}, partitions)
	}
	var out strings.Builder
	out.WriteString(managedHeader)
	for _, p := range partitions {
		out.WriteString(p.rules())
	}
	return out.String()
}

func (p partition) rules() string {
	var members []string
	if p.Full == nil && p.Limited == nil {
		members = []string{"ALL=full"}
	}
	// The last mention of a port counts.
	for _, m := range p.Limited {
		members = append(members, string(m)+"=limited")
	}
	for _, m := range p.Full {
		members = append(members, string(m)+"=full")
	}
	if p.PKey == defaultPKey && len(members) == 0 {
		members = []string{"SELF=full"}
	}
	// OpenSM cuts long lines, and merges rules that have one key.
	const perLine = 4
	name := fmt.Sprintf("%s=0x%04x", p.Name, p.PKey)
	first := min(perLine, len(members))
	var out strings.Builder
	fmt.Fprintf(&out, "%s%s : %s ;\n", name, p.flags(true), strings.Join(members[:first], ", "))
	for more := range slices.Chunk(members[first:], perLine) {
		fmt.Fprintf(&out, "%s%s : %s ;\n", name, p.flags(false), strings.Join(more, ", "))
	}
	return out.String()
}

// flags gives sizes and rates by their codes in the InfiniBand specification.
func (p partition) flags(group bool) string {
	flags := ""
	if group && p.IPoIB {
		flags += ", ipoib"
	}
	if group && p.MTU != 0 {
		flags += fmt.Sprintf(", mtu=%d", map[int]int{256: 1, 512: 2, 1024: 3, 2048: 4, 4096: 5}[p.MTU])
	}
	if group && p.Rate != 0 {
		flags += fmt.Sprintf(", rate=%d", map[int]int{10: 3, 20: 6, 40: 7, 56: 12, 100: 16, 200: 17, 400: 21}[p.Rate])
	}
	// Each rule sets the service level anew.
	if p.SL != 0 {
		flags += fmt.Sprintf(", sl=%d", p.SL)
	}
	return flags
}
