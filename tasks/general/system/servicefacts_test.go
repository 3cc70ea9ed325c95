package system

import (
	"testing"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/text/answer"
)

func TestServiceStates(t *testing.T) {
	services := parseServices(answer.Answer{
		"units":   {"a.service loaded active running A\n● b.service loaded failed failed B\n"},
		"files":   {"a.service enabled enabled\nb.service enabled enabled\nc.service disabled enabled\n"},
		"scripts": {" [ + ]  a\n [ ? ]  odd\n"},
	})
	want := `{"a":{"name":"a","state":"running","source":"sysv"},` +
		`"a.service":{"name":"a.service","state":"running","status":"enabled","source":"systemd"},` +
		`"b.service":{"name":"b.service","state":"stopped","status":"failed","source":"systemd"},` +
		`"c.service":{"name":"c.service","state":"inactive","status":"disabled","source":"systemd"}}`
	if got := value.JSON(services, ""); got != want {
		t.Errorf("got %s", got)
	}
}
