package check

import (
	"fmt"
	"regexp"
	"strings"

	"rdmarun/internal/ansible/value"
)

// Expect is what a host is meant to have. What is left out is judged by the
// host's peers. The tags are those of a module's arguments.
type Expect struct {
	Firmware  FirmwareByPSID `arg:"firmware" doc:"Maps a PSID to its firmware version, or to a list of versions that are all accepted."`
	Driver    Versions       `arg:"driver" doc:"The version of the loaded driver, such as 24.10-1.1.4, or inbox for the kernel's own; or a list."`
	Perftest  Versions       `arg:"perftest" doc:"The version that perftest prints, in quotes, such as \"6.20\"; or a list."`
	Rolling   bool           `arg:"rolling" doc:"The versions above are being rolled out. Hosts that lack them are compared only with each other."`
	Rate      float64        `arg:"rate" min:"1" doc:"The least rate of each link as sysfs gives it, in Gb/s."`
	Ports     int            `arg:"ports" min:"1" doc:"The least number of selected ports on the host."`
	PCIeSpeed float64        `arg:"pcie_speed" choices:"2.5,5,8,16,32,64" doc:"The least PCIe speed in GT/s: 16 for PCIe 4, 32 for PCIe 5."`
	PCIeWidth int            `arg:"pcie_width" choices:"1,2,4,8,16,32" doc:"The least number of PCIe lanes."`
	MTU       int            `arg:"mtu" min:"256" max:"65535" doc:"The MTU of each RoCE netdev."`
	PFC       *[]int         `arg:"pfc" min:"0" max:"7" doc:"The lossless priorities on RoCE, such as [3], or [] for none."`
	Trust     string         `arg:"trust" choices:"dscp,pcp" doc:"The field that sets a RoCE packet's priority."`
	ToS       *int           `arg:"tos" min:"0" max:"255" doc:"The type of service on RoCE, such as 106."`
	Gbps      float64        `arg:"gbps" min:"0" doc:"The reference bandwidth of a port. rdma_perftest warns of one more than 5% under it."`
}

// Versions are all accepted, as during a rolling upgrade.
type Versions []string

// TypeName names the type in a module's documentation.
func (*Versions) TypeName() string { return "string or list" }

// Decode refuses numbers, since YAML reads 6.20 as 6.2.
func (s *Versions) Decode(v any) error {
	items, isList := v.([]any)
	if !isList {
		items = []any{v}
	}
	for _, item := range items {
		text, isText := item.(string)
		if text = strings.TrimSpace(text); !isText || text == "" {
			return fmt.Errorf("%s is not a version in quotes", value.Repr(item))
		}
		*s = append(*s, text)
	}
	return nil
}

// FirmwareByPSID gives the firmware of each kind of card.
type FirmwareByPSID map[string]Versions

// TypeName names the type in a module's documentation.
func (*FirmwareByPSID) TypeName() string { return "mapping" }

var startsWithDigit = regexp.MustCompile(`^\d`)

// Decode reads a mapping from PSIDs to versions.
func (f *FirmwareByPSID) Decode(v any) error {
	byPSID, ok := v.(*value.Dict)
	if !ok {
		return fmt.Errorf("needs a mapping from PSIDs to versions, such as {MT_0000000223: 20.39.1002}, not %s", value.Kind(v))
	}
	*f = FirmwareByPSID{}
	for key, given := range byPSID.All() {
		var versions Versions
		if err := versions.Decode(given); err != nil {
			return fmt.Errorf("%s: %w", value.Text(key), err)
		}
		for _, version := range versions {
			if !startsWithDigit.MatchString(version) {
				return fmt.Errorf("%s: %q is not a firmware version, such as 20.39.1002", value.Text(key), version)
			}
		}
		(*f)[value.Text(key)] = versions
	}
	return nil
}
