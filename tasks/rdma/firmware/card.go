package firmware

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/module"
	"rdmarun/internal/text/answer"
	"rdmarun/tasks/host/adapter"
	"rdmarun/tasks/host/script"
)

//go:embed cards.sh
var cardsScript script.File

// card is an adapter and its firmware.
type card struct {
	adapter.Card
	psid string
	// flash is what the card will run after a reset. It is unknown without flint.
	flash, running firmwareVersion
}

func (c card) awaitsReset() bool { return c.flash.known() && c.flash != c.running }

// adapters is a host's cards, and the tool that it has for them.
type adapters struct {
	// flint is "flint", "mstflint" or "".
	flint string
	cards []card
}

func observeAdapters(ctx context.Context, host *module.Host, images catalogue) (adapters, error) {
	listing, err := adapter.List(ctx, host, cardsScript.Text())
	found := adapters{flint: listing.Text("flint")}
	for _, listed := range listing.Cards {
		c, err := parseCard(listed.Description, found.flint, images)
		if err != nil {
			return found, fmt.Errorf("card %s: %w", listed.Address(), err)
		}
		c.Card = listed
		found.cards = append(found.cards, c)
	}
	return found, err
}

func parseCard(said answer.Answer, flint string, images catalogue) (card, error) {
	facts, psid, failed := script.Pairs(said.Text("query"), ":"), said.Line("board_id"), said.Has("error")
	fromDriver := parseFirmwareVersion(said.Line("fw_ver"))
	// A card that is too old for this flint must not hold up the others.
	_, wanted := images[psid]
	if flint == "" || failed && psid != "" && !wanted {
		return card{psid: psid, running: fromDriver}, nil
	}
	if failed {
		return card{}, fmt.Errorf("%s cannot query it: %s", flint, strings.ReplaceAll(said.Line("error"), "\n", " "))
	}
	found := card{psid: facts["PSID"], flash: parseFirmwareVersion(facts["FW Version"])}
	if !found.flash.known() {
		return card{}, fmt.Errorf("%s gives its firmware version as %q", flint, facts["FW Version"])
	}
	// flint names the running version only if it differs, and only if it can tell.
	found.running = cmp.Or(parseFirmwareVersion(facts["FW Version(Running)"]), fromDriver, found.flash)
	return found, nil
}

// firmwareVersion is zero if it is unknown.
type firmwareVersion [3]int

func parseFirmwareVersion(text string) firmwareVersion {
	if numbers := adapter.ParseVersion(text); len(numbers) == len(firmwareVersion{}) {
		return firmwareVersion(numbers)
	}
	return firmwareVersion{}
}

func (v firmwareVersion) known() bool { return v != firmwareVersion{} }

func (v firmwareVersion) before(other firmwareVersion) bool {
	return slices.Compare(v[:], other[:]) < 0
}

func (v firmwareVersion) String() string {
	if !v.known() {
		return "unknown"
	}
	return fmt.Sprintf("%d.%d.%04d", v[0], v[1], v[2])
}
