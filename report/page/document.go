package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io/fs"
	"strings"
	"time"

	"rdmarun/internal/record"
	"rdmarun/internal/text/printable"
	"rdmarun/report"
)

//go:embed html css js/*.js
var files embed.FS

// assets are a document's style and script, and the policy that allows those two and nothing else.
type assets struct {
	Style  template.CSS
	Script template.JS
	Policy string
}

// loadAssets joins the files that match each pattern. No script matches "".
func loadAssets(styles, scripts string) (assets, error) {
	style, err := joinFiles(styles)
	if err != nil {
		return assets{}, err
	}
	script, err := joinFiles(scripts)
	policy := "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; style-src " + hashSource(style)
	if script != "" {
		// Trusted types make the browser refuse innerHTML and its peers.
		policy += "; script-src " + hashSource(script) + "; require-trusted-types-for 'script'; trusted-types 'none'"
	}
	return assets{template.CSS(style), template.JS(script), policy}, err
}

func joinFiles(pattern string) (string, error) {
	names, err := fs.Glob(files, pattern)
	if err != nil {
		return "", err
	}
	var joined strings.Builder
	for _, name := range names {
		text, err := files.ReadFile(name)
		if err != nil {
			return "", err
		}
		joined.Write(text)
	}
	return printableDocument(joined.String()), nil
}

func hashSource(text string) string {
	hash := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'"
}

// printableDocument does for every text at once what escaping markup leaves undone.
func printableDocument(text string) string {
	return printable.Text(strings.ReplaceAll(text, "\r\n", "\n"))
}

func renderDocument[View any](name string, view View) (string, error) {
	templates, err := template.New("").Funcs(template.FuncMap{
		"fold": foldWithSpaces, "figure": report.Figure, "count": report.Count, "thousands": report.Thousands, "duration": report.Duration, "diffLines": diffLines,
		"sign":    func(status any) string { return sign(fmt.Sprint(status)) },
		"words":   func(status any) string { return record.Outcome(fmt.Sprint(status)).Words() },
		"clip":    func(text string) string { return clip(text, mostOutputBytes) },
		"line":    func(text string) string { return clip(text, mostLineBytes) },
		"day":     func(t time.Time) string { return t.Format("2 Jan 2006") },
		"moment":  func(t time.Time) string { return t.Format("2 Jan 2006, 15:04 MST") },
		"verdict": report.VerdictWord,
	}).ParseFS(files, "html/*.html")
	if err != nil {
		return "", err
	}
	var out strings.Builder
	if err := templates.ExecuteTemplate(&out, name, view); err != nil {
		return "", err
	}
	return printableDocument(out.String()), nil
}
