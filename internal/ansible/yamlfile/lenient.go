package yamlfile

import (
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"
)

// Characters of private use stand in for what the parser refuses, one for one so that columns hold.
const (
	questionMark = "\U0010fff0"
	escapedSlash = "\U0010fff1\U0010fff2"
)

var (
	backslashPair      = regexp.MustCompile(`\\.`)
	innerQuestionMarks = regexp.MustCompile(`[^\s\[{,?]\?+`)
	newerVersion       = regexp.MustCompile(`(?m)\A((?:\s|#.*\n)*)%YAML 1\.2\b`)
)

// decode also takes what Ansible takes and the parser does not: a question mark
// in a plain word within brackets, the escape \/, and the directive %YAML 1.2.
func decode(text string) ([]*yaml.Node, error) {
	documents, err := decodeStrictly(text)
	if err == nil || strings.ContainsAny(text, questionMark+escapedSlash) {
		return documents, err
	}
	text = newerVersion.ReplaceAllString(text, "${1}%YAML 1.1")
	text = backslashPair.ReplaceAllStringFunc(text, strings.NewReplacer(`\/`, escapedSlash).Replace)
	text = innerQuestionMarks.ReplaceAllStringFunc(text, strings.NewReplacer("?", questionMark).Replace)
	documents, err = decodeStrictly(text)
	restore(documents)
	return documents, err
}

func restore(nodes []*yaml.Node) {
	for _, node := range nodes {
		slash := `\/`
		if node.Style&yaml.DoubleQuotedStyle != 0 {
			slash = "/"
		}
		node.Value = strings.ReplaceAll(strings.ReplaceAll(node.Value, escapedSlash, slash), questionMark, "?")
		restore(node.Content)
	}
}
