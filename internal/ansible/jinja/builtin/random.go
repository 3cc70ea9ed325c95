package builtin

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/ansible/jinja/python"
)

func randomFilters() functions {
	return functions{
		"random":     Define("start= step= seed=", random).varying(),
		"shuffle":    Define("seed=", shuffle).varying(),
		"random_mac": Define("seed=", randomMAC).varying(),
	}
}

func random(c *Call) any {
	source := python.NewRandom(c.Arg("seed"))
	if !python.IsInteger(c.Input) {
		if items := c.items(); len(items) > 0 && !c.Flag("start", false) && !c.Flag("step", false) {
			return items[source.Below(len(items))]
		}
		panic(python.Failf("expected a number, or a list that is not empty and no start or step"))
	}
	start, step := c.integer("start", 0), c.positive("step")
	if python.Int(c.Input) <= start {
		panic(python.Failf("the range is empty"))
	}
	return int64(start + step*source.Below((python.Int(c.Input)-start+step-1)/step))
}

func shuffle(c *Call) any {
	var seed any
	if c.Flag("seed", false) {
		seed = c.Arg("seed")
	}
	items, source := slices.Clone(c.items()), python.NewRandom(seed)
	for i := len(items) - 1; i > 0; i-- {
		j := source.Below(i + 1)
		items[i], items[j] = items[j], items[i]
	}
	return python.NewList(items)
}

var macPrefix = regexp.MustCompile(`^[0-9a-f]{2}(:[0-9a-f]{2}){0,4}$`)

func randomMAC(c *Call) any {
	address := strings.Trim(strings.ToLower(c.owner()), ":")
	if !macPrefix.MatchString(address) {
		panic(python.Failf("expected one to five bytes, such as 52:54:00"))
	}
	const low, high = 1 << 36, 1 << 40 // the numbers of ten hexadecimal digits
	digits := fmt.Sprintf("%x", low+python.NewRandom(c.Arg("seed")).Below(high-low))
	for ; strings.Count(address, ":") < 5; digits = digits[2:] {
		address += ":" + digits[:2]
	}
	return address
}
