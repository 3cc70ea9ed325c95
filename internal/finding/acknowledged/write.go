package acknowledged

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"rdmarun/internal/finding"
	"rdmarun/internal/record"
	"rdmarun/internal/text/duration"
	"rdmarun/internal/text/source"
)

// Entry is an acknowledgement as the file has it.
type Entry struct {
	Code        finding.Code `yaml:"code"`
	Hosts       []string     `yaml:"hosts,omitempty,flow"`
	Ports       []string     `yaml:"ports,omitempty,flow"`
	SwitchPorts []string     `yaml:"switch_ports,omitempty,flow"`
	Reason      string       `yaml:"reason"`
	Until       string       `yaml:"until"`
}

// Write adds entries to a file, which it creates if need be, and keeps its comments.
// An entry that is there with the same code and names gets the new reason and date.
func Write(path string, entries []Entry) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	file, err := source.ReadText(path)
	if _, absent := os.Stat(path); errors.Is(absent, fs.ErrNotExist) {
		file, err = &source.File{Path: path}, nil
	}
	if err != nil {
		return err
	}
	text, err := withEntries(file, entries)
	if err != nil {
		return err
	}
	if _, problems := parse(&source.File{Path: path, Text: text}); problems.Err() != nil {
		return problems
	}
	return replace(path, text)
}

// subject is equal for entries of the same code and names.
func subject(entry record.AcknowledgementEntry) string {
	return fmt.Sprintf("%s %q", entry.Code, slices.Sorted(maps.Keys(entry.Names)))
}

func withEntries(file *source.File, entries []Entry) (string, error) {
	existing, problems := parse(file)
	var document yaml.Node
	if err := cmp.Or(problems.Err(), yaml.Unmarshal([]byte(file.Text), &document)); err != nil {
		return "", err
	}
	items := map[string][]*yaml.Node{}
	for i, old := range existing {
		items[subject(old)] = append(items[subject(old)], document.Content[0].Content[i])
	}
	var added []*yaml.Node
	renewed := false
	for _, entry := range entries {
		item, about, err := newItem(entry)
		if err != nil {
			return "", err
		}
		if slices.ContainsFunc(items[about], func(old *yaml.Node) bool { return set(old, "reason", entry.Reason) && set(old, "until", entry.Until) }) {
			renewed = true
		} else {
			added, items[about] = append(added, item), append(items[about], item)
		}
	}
	if renewed && len(existing) > 0 {
		text, err := encode(&document)
		if err != nil || len(added) == 0 {
			return text, err
		}
		file = &source.File{Path: file.Path, Text: text}
	}
	return withItems(file, &document, len(existing), added)
}

// newItem returns an entry as an item of the list, and its subject.
func newItem(entry Entry) (item *yaml.Node, about string, err error) {
	item = &yaml.Node{}
	if err := item.Encode(entry); err != nil {
		return nil, "", err
	}
	text, err := encodeItem(item)
	read, problems := parse(&source.File{Path: "the new entry", Text: text})
	if err := cmp.Or(err, problems.Err()); err != nil {
		return nil, "", err
	}
	return item, subject(read[0]), nil
}

func encodeItem(item *yaml.Node) (string, error) {
	return encode(&yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{item}})
}

// withItems adds to a file, whose document had so many.
func withItems(file *source.File, document *yaml.Node, had int, added []*yaml.Node) (string, error) {
	var texts []string
	if file.Text != "" {
		texts = append(texts, file.Text)
	}
	for _, item := range added {
		text, err := encodeItem(item)
		if err != nil {
			return "", err
		}
		texts = append(texts, text)
	}
	// Appending leaves every byte as it was, but suits only a list in the usual layout.
	appended := strings.Join(texts, "\n")
	if all, problems := parse(&source.File{Path: file.Path, Text: appended}); problems.Err() == nil && len(all) == had+len(added) || len(document.Content) == 0 {
		return appended, nil
	}
	list := document.Content[0]
	list.HeadComment, list.LineComment = strings.TrimSpace(list.HeadComment+"\n"+list.LineComment), ""
	list.Kind, list.Tag, list.Style, list.Content = yaml.SequenceNode, "", 0, append(list.Content, added...)
	return encode(document)
}

// set reports whether the mapping itself has the key.
func set(mapping *yaml.Node, key, text string) bool {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key && pair[1].Kind == yaml.ScalarNode && pair[1].Anchor == "" {
			pair[1].SetString(text)
			return true
		}
	}
	return false
}

func encode(node *yaml.Node) (string, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := cmp.Or(encoder.Encode(node), encoder.Close())
	return text.String(), err
}

// replace never lets a run read half a file.
func replace(path, text string) error {
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), ".acknowledged-")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.WriteString(text)
	if err := cmp.Or(err, temporary.Chmod(mode), temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), path)
}

// LastDay reads a date, or a time from now such as 14d.
func LastDay(text string, now time.Time) (string, error) {
	day := text
	if _, err := time.Parse(time.DateOnly, text); err != nil {
		const century = 100 * 365 * 24 * 60 * 60
		seconds, err := duration.Seconds(text, 24*time.Hour)
		if err != nil || math.Abs(seconds) > century {
			return "", fmt.Errorf("%q is not a date such as 2030-01-31, or a time such as 14d", text)
		}
		day = now.Add(time.Duration(seconds) * time.Second).Format(time.DateOnly)
	}
	if day < now.Format(time.DateOnly) {
		return "", fmt.Errorf("%s is in the past", day)
	}
	return day, nil
}
