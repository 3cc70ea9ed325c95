// Package adapter finds a host's NVIDIA (Mellanox) cards, and resets them or
// reboots the host so that what was written to them takes effect.
package adapter

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/script"
	"rdmarun/tasks/host/sysroot"
)

//go:embed list.sh
var listScript string

// Card is one adapter, whose PCI functions share a flash.
type Card struct {
	// Functions are PCI addresses, and Devices their RDMA devices.
	Functions, Devices []string
	// Description has the lines "board_id: " and "fw_ver: " if a driver is
	// loaded, and then what List's describe printed.
	Description string
}

// Address is the name that the vendor's tools know the card by.
func (c Card) Address() string { return c.Functions[0] }

func (c Card) String() string {
	if len(c.Devices) == 0 {
		return c.Address()
	}
	return fmt.Sprintf("%s (%s)", c.Address(), strings.Join(c.Devices, ", "))
}

// Listing is a host's cards, without their virtual functions.
type Listing struct {
	// Preamble is what List's prelude printed.
	Preamble string
	Cards    []Card
}

// List runs prelude, which must define the function `describe ADDRESS`, and
// then calls that for each card.
func List(ctx context.Context, host *module.Host, prelude string) (Listing, error) {
	output, err := sysroot.Output(ctx, host, "querying the cards", script.Heading("preamble")+prelude+listScript)
	sections := script.Sections(output)
	listing := Listing{Preamble: sections["preamble"]}
	delete(sections, "preamble")
	lastSlot := ""
	for _, address := range slices.Sorted(maps.Keys(sections)) {
		if slot, _, _ := strings.Cut(address, "."); slot != lastSlot {
			listing.Cards, lastSlot = append(listing.Cards, Card{Description: sections[address]}), slot
		}
		card := &listing.Cards[len(listing.Cards)-1]
		card.Functions = append(card.Functions, address)
		for line := range strings.Lines(sections[address]) {
			if device, ok := strings.CutPrefix(line, "rdma: "); ok {
				card.Devices = append(card.Devices, strings.TrimSpace(device))
			}
		}
	}
	return listing, err
}
