package export

import (
	"cmp"
	_ "embed"
	"strings"

	"rdmarun/report"
)

// AlertRules is a Prometheus rule file for the metrics.
//
//go:embed alerts.yaml
var AlertRules string

// The types here are the part of Grafana's dashboard model that the panels use.
type (
	dashboard struct {
		UID           string                `json:"uid"`
		Title         string                `json:"title"`
		SchemaVersion int                   `json:"schemaVersion"`
		Time          map[string]string     `json:"time"`
		Templating    map[string][]variable `json:"templating"`
		Panels        []panel               `json:"panels"`
	}
	variable struct {
		Name       string     `json:"name"`
		Label      string     `json:"label"`
		Type       string     `json:"type"`
		Query      string     `json:"query"`
		Datasource datasource `json:"datasource,omitzero"`
		Refresh    int        `json:"refresh"`
		Multi      bool       `json:"multi"`
		IncludeAll bool       `json:"includeAll"`
		AllValue   string     `json:"allValue,omitempty"`
	}
	datasource struct {
		Type string `json:"type"`
		UID  string `json:"uid"`
	}
	panel struct {
		ID              int                      `json:"id"`
		Type            string                   `json:"type"`
		Title           string                   `json:"title"`
		Description     string                   `json:"description,omitempty"`
		GridPos         gridPos                  `json:"gridPos"`
		Datasource      datasource               `json:"datasource"`
		Targets         []target                 `json:"targets"`
		FieldConfig     map[string]fieldDefaults `json:"fieldConfig"`
		Transformations []transformation         `json:"transformations,omitempty"`
	}
	gridPos struct {
		X int `json:"x"`
		Y int `json:"y"`
		W int `json:"w"`
		H int `json:"h"`
	}
	target struct {
		RefID   string `json:"refId"`
		Expr    string `json:"expr"`
		Legend  string `json:"legendFormat,omitempty"`
		Instant bool   `json:"instant"`
		Format  string `json:"format"`
	}
	fieldDefaults struct {
		Unit       string     `json:"unit,omitempty"`
		NoValue    string     `json:"noValue"`
		Thresholds thresholds `json:"thresholds"`
	}
	thresholds struct {
		Mode  string `json:"mode"`
		Steps []step `json:"steps"`
	}
	step struct {
		Color string   `json:"color"`
		Value *float64 `json:"value"`
	}
	transformation struct {
		ID      string                     `json:"id"`
		Options map[string]map[string]bool `json:"options"`
	}
)

// The kinds of panel.
const statPanel, tablePanel, graphPanel = "stat", "table", "timeseries"

// chart is a panel as dashboardRows gives it.
type chart struct {
	kind, title, about, unit string
	// empty stands where no query has an answer.
	empty   string
	colours []step
	queries []query
}

// query selects with $cluster, or with $hosts where the metric has a host.
type query struct{ legend, expr string }

var selectors = strings.NewReplacer("$cluster", `instance="$instance"`, "$hosts", `instance="$instance", host=~"$host"`)

// Dashboard returns a Grafana dashboard of the metrics.
func Dashboard() (string, error) {
	const columns, onLoad, onTimeChange = 24, 1, 2
	source := datasource{"prometheus", "${datasource}"}
	d := dashboard{
		UID: "rdmarun", Title: "RDMA fabric", SchemaVersion: 39, Time: map[string]string{"from": "now-30d", "to": "now"},
		Templating: map[string][]variable{"list": {
			{Name: "datasource", Label: "Data source", Type: "datasource", Query: "prometheus", Refresh: onLoad},
			{Name: "instance", Label: "Control machine", Type: "query", Query: "label_values(rdmarun_run_success, instance)", Datasource: source, Refresh: onTimeChange},
			{Name: "host", Label: "Host", Type: "query", Query: selectors.Replace("label_values(rdmarun_host_status{$cluster}, host)"), Datasource: source,
				Refresh: onTimeChange, Multi: true, IncludeAll: true, AllValue: ".*"},
		}},
	}
	top := 0
	for _, row := range dashboardRows() {
		width, height := columns/len(row), 8
		if row[0].kind == statPanel {
			height = 4
		}
		for i, c := range row {
			p := c.panel()
			p.ID, p.GridPos, p.Datasource = len(d.Panels)+1, gridPos{i * width, top, width, height}, source
			d.Panels = append(d.Panels, p)
		}
		top += height
	}
	return report.JSON(d)
}

func (c chart) panel() panel {
	if c.colours == nil {
		c.colours = []step{{Color: "text"}}
	}
	p := panel{Type: c.kind, Title: c.title, Description: c.about,
		FieldConfig: map[string]fieldDefaults{"defaults": {c.unit, cmp.Or(c.empty, "not measured"), thresholds{"absolute", c.colours}}}}
	format := "time_series"
	if c.kind == tablePanel {
		format, p.Transformations = "table", []transformation{{"organize", map[string]map[string]bool{"excludeByName": {"Time": true, "Value": true}}}}
	}
	for i, q := range c.queries {
		p.Targets = append(p.Targets, target{string(rune('A' + i)), selectors.Replace(q.expr), q.legend, c.kind != graphPanel, format})
	}
	return p
}
