package tool

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Row is the result for one message size. It has one of the two figures.
type Row struct {
	Bytes int
	// Gbps is the average, in 10^9 bit/s. Of a bidirectional test it is the sum,
	// and WeakerGbps is the slower direction's part, if that was printed.
	Gbps, WeakerGbps float64
	// LatencyUs is the median where perftest gives one, and otherwise the mean.
	LatencyUs float64
	// The tail of the latencies is 0 where it was not printed.
	P99Us, P999Us, MaxUs float64
}

// Figure is the bandwidth or the latency.
func (r Row) Figure() float64 { return max(r.Gbps, r.LatencyUs) }

// gbpsPerMiB converts both "MB/sec" and "MiB/sec", each of which means 2^20 bytes.
const gbpsPerMiB = 0.008388608

var (
	columnName = regexp.MustCompile(`#bytes|#iterations|BW \w+\[[^\]]*\]|t_\w+\[[^\]]*\]|[\d.]+% percentile\[[^\]]*\]`)
	rowStart   = regexp.MustCompile(`^\s*\d+\s+\d+\s`)
)

// column says where a table keeps its figure.
type column struct {
	index   int
	scale   float64
	latency bool
	names   []string
}

// Parse reads the rows of the first result table. Later tables split a
// bidirectional sum. A figure that is not a positive number is an error.
func Parse(output string) ([]Row, error) {
	var rows []Row
	var figure *column
	for line := range strings.Lines(output) {
		switch header := strings.HasPrefix(strings.TrimSpace(line), "#bytes"); {
		case header && len(rows) > 0:
			return rows, nil
		case header:
			found, err := findColumn(line)
			if err != nil {
				return nil, err
			}
			figure = &found
		case figure != nil && rowStart.MatchString(line):
			row, err := figure.read(strings.Fields(line))
			if err != nil {
				return nil, err
			}
			rows = append(rows, row)
		}
	}
	if len(rows) == 0 {
		return nil, errors.New("printed no result")
	}
	return rows, nil
}

func findColumn(header string) (column, error) {
	names := columnName.FindAllString(header, -1)
	for _, known := range []struct {
		name    string
		scale   float64
		latency bool
	}{
		{"BW average[Gb/sec]", 1, false},
		{"BW average[MB/sec]", gbpsPerMiB, false},
		{"BW average[MiB/sec]", gbpsPerMiB, false},
		{"t_typical[usec]", 1, true},
		{"t_avg[usec]", 1, true},
	} {
		if index := slices.Index(names, known.name); index >= 2 {
			return column{index: index, scale: known.scale, latency: known.latency, names: names}, nil
		}
	}
	return column{}, fmt.Errorf("printed a table of an unknown kind: %s", squeeze(header))
}

func (c column) read(fields []string) (Row, error) {
	size, err := strconv.Atoi(fields[0])
	// Every table has a column after the figure, so a row without one was cut mid-number.
	if err != nil || len(fields) <= c.index+1 {
		return Row{}, fmt.Errorf("printed a broken row: %s", strings.Join(fields, " "))
	}
	printed, err := strconv.ParseFloat(fields[c.index], 64)
	figure := printed * c.scale
	if err != nil || !(figure > 0) || math.IsInf(figure, 0) {
		return Row{}, fmt.Errorf("reported %s, which is no measurement", fields[c.index])
	}
	if c.latency {
		return Row{
			Bytes: size, LatencyUs: figure, MaxUs: c.optional(fields, "t_max[usec]"),
			P99Us: c.optional(fields, "99% percentile[usec]"), P999Us: c.optional(fields, "99.9% percentile[usec]"),
		}, nil
	}
	return Row{Bytes: size, Gbps: figure}, nil
}

func (c column) optional(fields []string, name string) float64 {
	if i := slices.Index(c.names, name); i >= 0 && i < len(fields) {
		if figure, err := strconv.ParseFloat(fields[i], 64); err == nil && figure > 0 && !math.IsInf(figure, 0) {
			return figure
		}
	}
	return 0
}

// Result returns what a program that exited with status 0 measured under s.
func (s Settings) Result(output string) (Row, error) {
	rows, err := Parse(output)
	if err != nil {
		return Row{}, err
	}
	row := rows[len(rows)-1]
	switch {
	case row.Bytes != s.Size:
		return Row{}, fmt.Errorf("measured messages of %d bytes instead of %d", row.Bytes, s.Size)
	case s.Latency() != (row.LatencyUs > 0):
		return Row{}, fmt.Errorf("printed a table that is not that of %s", s.Tool)
	}
	for _, title := range []string{"Local results:", "Remote results:"} {
		if _, table, found := strings.Cut(output, title); found {
			half, err := Parse(table)
			if err != nil {
				return Row{}, fmt.Errorf("for one direction %w", err)
			}
			row.WeakerGbps = min(cmp.Or(row.WeakerGbps, half[0].Gbps), half[0].Gbps)
		}
	}
	return row, nil
}

func squeeze(line string) string { return strings.Join(strings.Fields(line), " ") }
