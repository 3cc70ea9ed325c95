package jinja

import (
	"crypto/tls"
	"io"
	"net/http"
	"strings"
	"time"

	"rdmarun/internal/ansible/jinja/builtin"
	"rdmarun/internal/ansible/jinja/python"
)

func lookUpURL(e *evaluator, c *builtin.Call) (found []any) {
	e.folders() // nothing is fetched before the run
	given := settings{call: c}
	for _, term := range c.Rest() {
		text := fetch(python.String(term), given)
		if !given.flag("split_lines", true) {
			found = append(found, text)
			continue
		}
		for line := range strings.Lines(text) {
			found = append(found, strings.TrimRight(line, "\r\n"))
			python.LimitItems(len(found))
		}
	}
	return found
}

func fetch(address string, given settings) string {
	transport := &http.Transport{
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: !given.flag("validate_certs", true)},
		DisableKeepAlives: true,
	}
	if given.flag("use_proxy", true) {
		transport.Proxy = http.ProxyFromEnvironment
	}
	request := python.Must(http.NewRequest(http.MethodGet, address, nil))
	if given.has("username") {
		request.SetBasicAuth(given.text("username", ""), given.text("password", ""))
	}
	if given.has("headers") {
		for name, text := range python.Mapping(given.value("headers")).All() {
			request.Header.Set(python.Text(name), python.Text(text))
		}
	}
	client := http.Client{Transport: transport, Timeout: time.Duration(given.number("timeout", 10)) * time.Second}
	response, err := client.Do(request)
	python.Succeed(err)
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		panic(python.Failf("%s answers %s", request.URL.Redacted(), response.Status))
	}
	var body boundedOutput
	python.Must(io.Copy(&body, response.Body))
	return body.text.String()
}
