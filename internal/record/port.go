package record

import (
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/text/hostlist"
)

// Port is one port of an RDMA device.
type Port struct {
	// ID is "host/device/port".
	ID       string   `json:"id"`
	State    string   `json:"state"`
	RateGbps *float64 `json:"rate_gbps"`
	Firmware string   `json:"firmware"`
	// LinkLayer is "InfiniBand" or "Ethernet".
	LinkLayer  string `json:"link_layer,omitempty"`
	PSID       string `json:"psid,omitempty"`
	PCIAddress string `json:"pci_address,omitempty"`
	Netdev     string `json:"netdev,omitempty"`
	Model      string `json:"model,omitempty"`
	// GUID is the card's node GUID, which tells one card from another.
	GUID string `json:"guid,omitempty"`
	// PCIe is the link as it trained, as in "16 GT/s x16".
	PCIe      string       `json:"pcie,omitempty"`
	NUMANode  *int         `json:"numa_node,omitempty"`
	MTU       int          `json:"mtu,omitempty"`
	Addresses List[string] `json:"addresses,omitempty"`
	// Soft marks rxe and siw, and Virtual an SR-IOV virtual function.
	Soft    bool `json:"soft,omitempty"`
	Virtual bool `json:"virtual,omitempty"`
	// Counters holds the error counters that could be read.
	Counters map[string]uint64 `json:"counters,omitempty"`
	// Cabled is known only of a port that is down.
	Cabled *bool `json:"cabled,omitempty"`
	// Card and Health are known once the checks have run.
	Card   Asset       `json:"card,omitzero"`
	Health *LinkHealth `json:"health,omitempty"`
	Use
}

// Role is what a port is for.
type Role string

// The roles.
const (
	RoleFabric     Role = "fabric"
	RoleManagement Role = "management"
	RoleInternal   Role = "internal"
	RoleSpare      Role = "spare"
	RoleNoVerbs    Role = "no_verbs"
)

// Use is what a port is for, as decided for the whole cluster. It is empty where no task has judged the port.
type Use struct {
	Role Role `json:"role,omitempty"`
	// LeftOut says why the port is neither checked nor tested, or is "".
	LeftOut string `json:"left_out,omitempty"`
	// Unused and ExpectedGbps are the user's word.
	Unused       bool    `json:"unused,omitempty"`
	ExpectedGbps float64 `json:"expected_gbps,omitempty"`
}

// SplitPort cuts "host/device/port" into "host" and "device/port". A name that is no port's id comes back as a host.
func SplitPort(id string) (host, name string) {
	cut := strings.LastIndexByte(id[:max(0, strings.LastIndexByte(id, '/'))], '/')
	if cut < 0 {
		return id, ""
	}
	return id[:cut], id[cut+1:]
}

// HostOf returns the host of a port's id, or a host's name as it is.
func HostOf(id string) string {
	host, _ := SplitPort(id)
	return host
}

// IsPort tells a port's id from a host's name.
func IsPort(id string) bool { return HostOf(id) != id }

// FoldPorts names hosts and ports briefly, as in "node[1-4]/mlx5_[0-7]/1, node7/mlx5_1/1". hostlist.Expand undoes it.
func FoldPorts(ids []string) string {
	name := func(id string) string { return id[len(HostOf(id)):] }
	folded := func(names []string) []string { return hostlist.Split(hostlist.Fold(names), ',') }
	// First the hosts of each rail, and then the rails of the same hosts.
	var rails, parts []string
	for _, alike := range lists.GroupBy(lists.Filter(ids, IsPort), name) {
		rails = append(rails, lists.Map(folded(lists.Map(alike, HostOf)), func(hosts string) string { return hosts + name(alike[0]) })...)
	}
	for _, alike := range lists.GroupBy(rails, HostOf) {
		parts = append(parts, lists.Map(folded(lists.Map(alike, name)), func(names string) string { return HostOf(alike[0]) + names })...)
	}
	if hosts := lists.Filter(ids, func(id string) bool { return !IsPort(id) }); len(hosts) > 0 {
		parts = append(parts, hostlist.Fold(hosts))
	}
	return strings.Join(parts, ", ")
}

// PCISlot is a function's address without its number, and so equal for the functions of one card.
func PCISlot(address string) string {
	slot, _, _ := strings.Cut(address, ".")
	return slot
}
