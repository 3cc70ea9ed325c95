package record

// Topology is how the fabric is cabled, as far as that is known.
type Topology struct {
	Attachments List[Attachment] `json:"attachments"`
	Switches    List[Switch]     `json:"switches"`
	Links       List[SwitchLink] `json:"links"`
	Subnets     List[Subnet]     `json:"subnets"`
	// BackToBack are the Ethernet ports whose only neighbour is another host.
	BackToBack List[string] `json:"back_to_back,omitempty"`
	Plan       Plan         `json:"plan,omitempty"`
	// SwitchEnds are the switch ports whose modules were read.
	SwitchEnds List[SwitchEnd] `json:"switch_ends,omitempty"`
}

// Attachment is a switch port, and the host's port that is cabled to it, if any.
type Attachment struct {
	Port string `json:"port,omitempty"`
	// Switch is unique in the fabric. SwitchPort is "" where only the switch is known.
	Switch     string `json:"switch"`
	SwitchPort string `json:"switch_port,omitempty"`
}

// Place is the switch port in words, as in "leaf1 port 7".
func (a Attachment) Place() string {
	if a.SwitchPort == "" {
		return a.Switch
	}
	return a.Switch + " port " + a.SwitchPort
}

// Switch is one switch, or one chip of a modular one.
type Switch struct {
	Name string `json:"name"`
	// ID is the node GUID on InfiniBand, and the chassis ID from LLDP.
	ID          string `json:"id,omitempty"`
	Description string `json:"description,omitempty"`
	// Source is "ibnetdiscover", "lldp" or "inventory".
	Source string `json:"source"`
	Asset
}

// SwitchLink is a cable between two switches.
type SwitchLink struct {
	Ends [2]Attachment `json:"ends"`
	// Rate is a width and a speed, as in "4X HDR".
	Rate string `json:"rate"`
}

// Subnet is one InfiniBand subnet.
type Subnet struct {
	// ID is the GUID of the master subnet manager's port, or else the subnet's lowest GUID.
	ID       string              `json:"id"`
	Ports    List[string]        `json:"ports"`
	Managers List[SubnetManager] `json:"managers"`
	// Capped are the ports that are slower than their peers or their card because their switch port can do no better.
	Capped List[string] `json:"capped,omitempty"`
}

// SubnetManager is a subnet manager that answered.
type SubnetManager struct {
	GUID string `json:"guid"`
	LID  int    `json:"lid"`
	// Node is a port's id, a switch's name, or the description of a node outside the run.
	Node string `json:"node"`
	// State is "master", "standby", "discovering" or "inactive".
	State    string `json:"state"`
	Priority int    `json:"priority"`
}

// ByPort returns the attachments by port id. The topology may be nil.
func (t *Topology) ByPort() map[string]Attachment {
	if t == nil {
		return map[string]Attachment{}
	}
	byPort := make(map[string]Attachment, len(t.Attachments))
	for _, attachment := range t.Attachments {
		byPort[attachment.Port] = attachment
	}
	return byPort
}

// locateFindings gives each finding the switch ports of its culprits.
func (r *Record) locateFindings() {
	attached := r.Topology.ByPort()
	for i := range r.Findings {
		var places List[Attachment]
		for _, port := range r.Findings[i].Ports {
			if attachment, known := attached[port]; known {
				places = append(places, attachment)
			}
		}
		if len(places) > 0 {
			r.Findings[i].SwitchPorts = places
		}
	}
}
