package files

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/tasks/host/hostfile"
	"rdmarun/tasks/host/script"
)

// criteria are the conditions of find that a file's description answers.
type criteria struct {
	Patterns  []string      `arg:"patterns" aliases:"pattern" doc:"Shell patterns, one of which the file's own name must match."`
	Excludes  []string      `arg:"excludes" aliases:"exclude" doc:"Patterns that it must not match."`
	UseRegex  bool          `arg:"use_regex" doc:"The patterns are Python's, and match at the start of the name."`
	Type      string        `arg:"file_type" default:"file" choices:"any,directory,file,link" doc:"The kind of file."`
	Hidden    bool          `arg:"hidden" doc:"Take names that start with a dot too."`
	Age       string        `arg:"age" doc:"The least age, or with a minus the most, in s, m, h, d or w."`
	AgeStamp  string        `arg:"age_stamp" default:"mtime" choices:"atime,ctime,mtime" doc:"The time that age counts from."`
	Size      string        `arg:"size" doc:"The least size, or with a minus the most, in b, k, m, g or t."`
	Mode      hostfile.Mode `arg:"mode" doc:"The permissions that it must have."`
	ExactMode bool          `arg:"exact_mode" default:"true" doc:"With false, any one of mode's bits is enough."`
}

var amountPattern = regexp.MustCompile(`^(-?\d{1,18})([a-z]?)$`)

// bound returns the test for "at least", or with a minus "at most", so many units.
func bound(argument, text string, units map[string]float64) (func(float64) bool, error) {
	if text == "" {
		return func(float64) bool { return true }, nil
	}
	match := amountPattern.FindStringSubmatch(strings.ToLower(text))
	if match == nil || units[match[2]] == 0 {
		return nil, fmt.Errorf("%s: %q is not a whole number with one of its units", argument, text)
	}
	limit, err := strconv.ParseFloat(match[1], 64)
	limit *= units[match[2]]
	return func(n float64) bool { return limit >= 0 && n >= limit || limit < 0 && n <= -limit }, err
}

func (c criteria) anyOf(texts []string) (lineTest, error) {
	var patterns []pattern
	for _, text := range texts {
		anchor := python.AtStart
		if !c.UseRegex {
			text, anchor = "(?s)"+script.GlobExpression(strings.ReplaceAll(text, `\`, `\\`)), python.Whole
		}
		p, err := compileWith(text, python.PatternOptions{Anchor: anchor})
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, p)
	}
	return func(name string) (bool, error) {
		for _, p := range patterns {
			if found, err := p.matches(name); found || err != nil {
				return found, err
			}
		}
		return false, nil
	}, nil
}

func (c criteria) hasMode(mode uint32) bool {
	if !c.Mode.IsSet() {
		return true
	}
	wanted := c.Mode.Apply(0, false, 0)
	return mode == wanted || !c.ExactMode && mode&wanted != 0
}

func (c criteria) test(now time.Time) (func(hostfile.Entry) (bool, error), error) {
	hasAge, ageErr := bound("age", c.Age, map[string]float64{"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800})
	hasSize, sizeErr := bound("size", c.Size, map[string]float64{"": 1, "b": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40})
	included, patternsErr := c.anyOf(c.Patterns)
	excluded, excludesErr := c.anyOf(c.Excludes)
	kind := map[string]hostfile.Kind{"directory": hostfile.Directory, "file": hostfile.Regular, "link": hostfile.Link}[c.Type]
	return func(e hostfile.Entry) (bool, error) {
		name := path.Base(e.Path)
		stamp := map[string]time.Time{"atime": e.Accessed, "ctime": e.Changed, "mtime": e.Modified}[c.AgeStamp]
		if c.Type != "any" && e.Kind != kind || !c.Hidden && name[0] == '.' || !c.hasMode(e.Mode) ||
			!hasAge(float64(now.Unix()-stamp.Unix())) || e.Kind == hostfile.Regular && !hasSize(float64(e.Size)) {
			return false, nil
		}
		in, inErr := included(name)
		out, outErr := excluded(name)
		return (in || len(c.Patterns) == 0) && !out, errors.Join(inErr, outErr)
	}, errors.Join(ageErr, sizeErr, patternsErr, excludesErr, hostfile.Attributes{Mode: c.Mode}.RefusePreserve())
}
