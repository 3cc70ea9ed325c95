package builtin

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"rdmarun/internal/ansible/jinja/python"
)

func sizeFilters() functions {
	return functions{
		"human_readable": Define("isbits= unit=", humanReadable),
		"human_to_bytes": Define("default_unit= isbits=", humanToBytes),
		"filesizeformat": Define("binary=", fileSize),
	}
}

const sizeLetters = "BKMGTPEZY"

func unitSize(power int) float64 { return math.Ldexp(1, 10*power) }

func humanReadable(c *Call) any {
	size, power := python.Float(c.Input), len(sizeLetters)-1
	if c.Arg("unit") == nil {
		for power > 0 && size < unitSize(power) {
			power--
		}
	} else if unit := strings.ToUpper(c.text("unit", "")); len(unit) == 1 && strings.Contains(sizeLetters, unit) {
		power = strings.Index(sizeLetters, unit)
	} else {
		panic(python.Failf("the unit must be one of the letters %s", sizeLetters))
	}
	name := "Bytes"
	if c.Flag("isbits", false) {
		name = "bits"
	}
	if power > 0 {
		name = sizeLetters[power:power+1] + name[:1]
	}
	return fmt.Sprintf("%.2f %s", size/unitSize(power), name)
}

var sizeText = regexp.MustCompile(`^(\d*\.?\d+)\s*([A-Za-z]*)\s*$`)

func humanToBytes(c *Call) any {
	parts := sizeText.FindStringSubmatch(python.Text(c.Input))
	if parts == nil {
		panic(python.Failf("%s is not a size", python.Repr(c.Input)))
	}
	number, _ := toFloat(parts[1]) // the pattern admits only what parses
	unit := parts[2]
	if unit == "" && c.Arg("default_unit") != nil {
		unit = c.text("default_unit", "")
	}
	letter, word := "B", "byte"
	if c.Flag("isbits", false) {
		letter, word = "b", "bit"
	}
	for power, prefix := range []string{"", "kilo", "mega", "giga", "tera", "peta", "exa", "zetta", "yotta"} {
		initial := sizeLetters[power : power+1]
		if unit == "" || strings.EqualFold(unit, initial) || power > 0 && unit == initial+letter || strings.EqualFold(unit, prefix+word) {
			return python.Truncate(math.RoundToEven(number * unitSize(power)))
		}
	}
	panic(python.Failf("%q is not a unit of %ss", unit, word))
}

func fileSize(c *Call) any {
	size, ok := toFloat(c.Input)
	if !ok {
		panic(python.Expected("a number", c.Input))
	}
	base, letters, suffix := 1000.0, "kMGTPEZY", "B"
	if c.Flag("binary", false) {
		base, letters, suffix = 1024, sizeLetters[1:], "iB"
	}
	if size == 1 {
		return "1 Byte"
	}
	if size < base {
		return python.Text(python.Truncate(size)) + " Bytes"
	}
	power := 1
	for power < len(letters) && size >= math.Pow(base, float64(power+1)) {
		power++
	}
	return fmt.Sprintf("%.1f %c%s", size/math.Pow(base, float64(power)), letters[power-1], suffix)
}
