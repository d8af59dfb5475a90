package ddl

import (
	"strings"
	"testing"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

var (
	engineNames = []string{"hive", "spark", "trino", "duckdb"}
	layouts     = []config.Timestamps{config.Int96Local, config.Int96Instant, config.Int64Local}
)

// published has one partition, in a version folder unless pointing is Folders.
func published(t *testing.T, location string, layout config.Timestamps, pointing Discovery) Published {
	t.Helper()
	p := Published{Table: orders(t), Name: "dwd.orders", Location: location, Layout: layout, Discovery: pointing}
	folder := location + "/dt=2026-06-11/channel=app"
	if pointing != Folders {
		folder += "/v-1"
	}
	if pointing == Versions {
		p.FileLists = []string{location + "/_accrue/files.txt"}
	}
	p.Partitions = []Partition{{[]string{"2026-06-11", "app"}, folder}}
	return p
}

func printed(t *testing.T, options Options, tables ...Published) string {
	t.Helper()
	script, err := For(options, tables...)
	if err != nil {
		t.Fatal(err)
	}
	return script.String()
}

func assertHas(t *testing.T, script string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(script, part) {
			t.Errorf("%q is missing from\n%s", part, script)
		}
	}
}

func TestEveryScriptIsSafeToRun(t *testing.T) {
	for _, engine := range engineNames {
		for _, layout := range layouts {
			for _, pointing := range []Discovery{Folders, Versions, Catalog} {
				script, err := For(Options{Engine: engine, TrinoCatalog: "hive"}, published(t, "/w", layout, pointing))
				if err != nil {
					t.Fatal(err)
				}
				for _, note := range script.Notes {
					if strings.ContainsAny(note, "'\"`;\n") {
						t.Errorf("a client would split the script wrongly at the note %q", note)
					}
				}
				for _, statement := range script.Statements {
					if strings.Contains(statement, "DROP") && !strings.Contains(statement, "orders_accrue") {
						t.Errorf("%s may drop the user's own table: %s", engine, statement)
					}
					if pointing == Catalog && strings.Contains(statement, " TABLE ") {
						t.Errorf("%s touches the table that accrue keeps: %s", engine, statement)
					}
				}
			}
		}
	}
}

func TestEachEngineGetsItsOwnSpellingOfALocation(t *testing.T) {
	for _, c := range []struct{ engine, location, want string }{
		{"hive", "s3://lake/t", "LOCATION 's3a://lake/t/dt=2026-06-11/channel=app/v-1'"},
		{"spark", "s3://lake/t", "LOCATION 's3a://lake/t/dt=2026-06-11/channel=app/v-1'"},
		{"spark", "hdfs://nn/t", "LOCATION 'hdfs://nn/t/dt=2026-06-11/channel=app/v-1'"},
		{"trino", "s3://lake/it's", "ARRAY['2026-06-11', 'app'], 's3://lake/it''s/dt=2026-06-11/channel=app/v-1')"},
		{"duckdb", "s3://lake/t[1]*", "read_text(['s3://lake/t[[]1][*]/_accrue/files.txt'])"},
	} {
		assertHas(t, printed(t, Options{Engine: c.engine}, published(t, c.location, config.Int96Local, Versions)), c.want)
	}
}

func TestDuckDBMatchesNoOldVersion(t *testing.T) {
	for _, pointing := range []Discovery{Versions, Catalog} {
		script := printed(t, Options{Engine: "duckdb"}, published(t, "/w", config.Int96Local, pointing))
		if strings.Contains(strings.ReplaceAll(script, "/v-1/*.parquet", ""), "*.parquet") {
			t.Error(script)
		}
	}
}

func TestAnOffsetIsSpelledAsEnginesKnowIt(t *testing.T) {
	p := published(t, "/w", config.Int96Instant, Catalog)
	var err error
	if p.Table.Zone, err = value.NewZone("-0330"); err != nil {
		t.Fatal(err)
	}
	assertHas(t, printed(t, Options{Engine: "spark"}, p), "SET TIME ZONE '-03:30'")
	assertHas(t, printed(t, Options{Engine: "trino"}, p), "hive.parquet.time-zone=-03:30")
	assertHas(t, printed(t, Options{Engine: "duckdb"}, p), `"created" + to_seconds(-12600)`)
}

func TestTrinoLeavesOutAnArchiveWithNoFolder(t *testing.T) {
	live := published(t, "/w", config.Int96Local, Folders)
	live.Table = withEveryTime(live.Table)
	archive := Published{Table: live.Table, Name: "dwd.old", Location: "/old", LacksFolder: true}
	script := printed(t, Options{Engine: "trino", History: true}, live, archive)
	assertHas(t, script, `"orders_history"`, "dwd.old is left out")
	if strings.Contains(script, `"old`) {
		t.Error(script)
	}
}

// withEveryTime shows sign as text and cancel as a date.
func withEveryTime(t *table.Table) *table.Table {
	t.Columns = append(t.Columns,
		table.Column{Name: "signed_on", Type: value.Type{Kind: value.Date}, Kind: table.MilestoneColumn, From: 1},
		table.Column{Name: "signed", Type: value.Type{Kind: value.String}, Kind: table.MilestoneColumn, From: 1},
		table.Column{Name: "cancelled_on", Type: value.Type{Kind: value.Date}, Kind: table.MilestoneColumn, From: 2})
	return t
}

func TestHistoryTakesTheMostExactTimesAndKeepsItsOwnNames(t *testing.T) {
	p := published(t, "/w", config.Int96Local, Folders)
	p.Table = withEveryTime(p.Table)
	p.Table.Partitions[0].Name, p.Table.Partitions[1].Name = "status", "row_status"
	assertHas(t, printed(t, Options{Engine: "duckdb", History: true}, p),
		`CAST("signed" AS TIMESTAMP(6)) AS valid_from`, "cancelled_on is a date", `"status" AS "row_row_status", "row_status"`)
}

func TestRefusals(t *testing.T) {
	for want, spoil := range map[string]func(*Options, *Published){
		"use hive, spark, trino or duckdb": func(o *Options, _ *Published) { o.Engine = "presto" },
		"cannot read hdfs://":              func(o *Options, p *Published) { o.Engine, p.Location = "duckdb", "hdfs://nn/t" },
		"has not been started":             func(_ *Options, p *Published) { p.IsNew, p.Table.Partitions = true, nil },
		"milestone: sign}\n  - {name: milestone_3_time, milestone: cancel}": func(o *Options, _ *Published) { o.History = true },
		`"order" is hidden`: func(o *Options, p *Published) { o.History, p.Table.Columns[0].Hidden = true, true },
	} {
		options, p := Options{Engine: "hive"}, published(t, "/w", config.Int96Local, Folders)
		spoil(&options, &p)
		if _, err := For(options, p); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
