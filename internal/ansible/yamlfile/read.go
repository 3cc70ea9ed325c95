package yamlfile

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"rdmarun/internal/ansible/vault"
	"rdmarun/internal/memory"
	"rdmarun/internal/text/source"
)

// Reader reads files that may be encrypted, or hold encrypted values.
type Reader struct{ Vault *vault.Keyring }

// Read is Reader.Read without vault passwords.
func Read(path string) (*Node, source.Problems) { return Reader{}.Read(path) }

// Parse is Reader.Parse without vault passwords.
func Parse(file *source.File) (*Node, source.Problems) { return Reader{}.Parse(file) }

// Read reads and parses a file. The node is nil for an empty document or a syntax error.
func (r Reader) Read(path string) (*Node, source.Problems) {
	file, err := r.Vault.ReadText(path)
	if err != nil {
		var problems source.Problems
		problems.Add(source.Position{}, err)
		return nil, problems
	}
	return r.Parse(file)
}

// Parse parses a file of one document. The node is nil for an empty document or a syntax error.
func (r Reader) Parse(file *source.File) (*Node, source.Problems) {
	if problem, found := source.NotText(file); found {
		return nil, source.Problems{problem}
	}
	text := file.Text
	if err := checkSize(text); err != nil {
		return nil, source.Problems{{At: source.Whole(file.Path), Message: err.Error()}}
	}
	isJSON := json.Valid([]byte(text))
	if isJSON {
		text = jsonAsYAML(text)
	}
	documents, err := decode(text)
	if err != nil {
		return nil, source.Problems{syntaxProblem(file, text)}
	}
	if len(documents) == 0 {
		return nil, nil
	}
	b := builder{reader: r, file: file, lines: strings.Split(text, "\n"), isJSON: isJSON, anchors: map[anchorUse]*anchored{}}
	root := b.node(documents[0], false)
	if len(documents) > 1 {
		b.problems.AddWithHint(b.position(documents[1]), "remove the --- above it, or move it to a file of its own",
			"a second YAML document starts here, but a file may hold only one")
	}
	if b.aliased > aliasLimit {
		return nil, b.problems
	}
	if file.Secret {
		markSecrets(root, r.Vault.Secrets(), root.Kind == List)
	}
	return root, b.problems
}

// bytesPerEntry is about what a key and its value take, as the parser's nodes and as ours.
const bytesPerEntry = 700

// checkSize fails if YAML text has too many entries to parse in the memory that is left.
func checkSize(text string) error {
	return memory.Check(4*len(text) + bytesPerEntry*(strings.Count(text, "\n")+strings.Count(text, ",")))
}

// decodeStrictly returns the documents that hold something.
func decodeStrictly(text string) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if len(document.Content) > 0 && document.Content[0].Tag != "!!null" {
			documents = append(documents, document.Content[0])
		}
	}
}

var jsonEscape = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\.`)

// jsonAsYAML rewrites what JSON allows and the YAML parser does not: tabs as
// indentation, escaped slashes and surrogate pairs.
func jsonAsYAML(text string) string {
	return jsonEscape.ReplaceAllStringFunc(strings.ReplaceAll(text, "\t", " "), func(escape string) string {
		var decoded string
		if (escape == `\/` || len(escape) > 2) && json.Unmarshal([]byte(`"`+escape+`"`), &decoded) == nil {
			return decoded
		}
		return escape
	})
}
