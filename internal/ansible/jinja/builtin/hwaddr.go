package builtin

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"rdmarun/internal/ansible/jinja/python"
)

func hardwareAddressFilters() functions {
	return functions{"hwaddr macaddr": Define("query=|bare|bool|int|cisco|eui48|win|linux|unix|pgsql|postgresql|psql", hardwareAddress)}
}

// parseMAC reads 48 bits in one, two, three or six groups, which may lack their leading zeros.
func parseMAC(text string) ([]byte, bool) {
	groups := macSeparator.Split(text, -1)
	if 6%len(groups) != 0 || len(groups) == 1 && len(text) != 12 {
		return nil, false
	}
	width, whole := 48/len(groups), uint64(0)
	for _, group := range groups {
		n, err := strconv.ParseUint(group, 16, width)
		if err != nil || len(group) > width/4 {
			return nil, false
		}
		whole = whole<<width | n
	}
	return new(big.Int).SetUint64(whole).FillBytes(make([]byte, 6)), true
}

var (
	macSeparator = regexp.MustCompile(`[-:.]`)
	// eui64 is the form of an InfiniBand GUID.
	eui64 = regexp.MustCompile(`^(?i)(([0-9a-f]{1,2}[-:]){7}[0-9a-f]{1,2}|([0-9a-f]{1,4}[-:.]){3}[0-9a-f]{1,4}|[0-9a-f]{16})$`)
)

func hardwareAddress(c *Call) any {
	query := c.Choice("query")
	mac, ok := parseMAC(python.Text(c.Input))
	switch valid := ok || eui64.MatchString(python.Text(c.Input)); {
	case query == "":
		return when(valid, c.Input)
	case query == "bool":
		return when(valid, true)
	case !ok:
		panic(python.Failf("%s is not a hardware address of 48 bits", python.Repr(c.Input)))
	}
	switch query {
	case "bare":
		return fmt.Sprintf("%X", mac)
	case "int":
		return new(big.Int).SetBytes(mac).Int64()
	case "cisco":
		return fmt.Sprintf("%x.%x.%x", mac[:2], mac[2:4], mac[4:])
	case "eui48", "win":
		return strings.ReplaceAll(fmt.Sprintf("% X", mac), " ", "-")
	case "linux":
		return strings.ReplaceAll(fmt.Sprintf("% x", mac), " ", ":")
	case "unix":
		return fmt.Sprintf("%x:%x:%x:%x:%x:%x", mac[0], mac[1], mac[2], mac[3], mac[4], mac[5])
	}
	return fmt.Sprintf("%x:%x", mac[:3], mac[3:])
}
