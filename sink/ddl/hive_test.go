package ddl

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

func orders(t *testing.T) *table.Table {
	t.Helper()
	zone, err := value.NewZone("Asia/Shanghai")
	if err != nil {
		t.Fatal(err)
	}
	integer, text, instant := value.Type{Kind: value.Int}, value.Type{Kind: value.String}, value.Type{Kind: value.Timestamp}
	return &table.Table{
		Comment: "订单", Zone: zone, CloseAfter: 180 * 24 * time.Hour,
		Milestones: []table.Milestone{{Name: "create"}, {Name: "sign"}, {Name: "cancel"}},
		Dimensions: []table.Dimension{{Name: "region"}},
		Columns: []table.Column{
			{Name: "order", Type: value.Type{Kind: value.Bigint}, Kind: table.KeyColumn},
			{Name: "channel", Type: text, Kind: table.ValueColumn, Of: []int{0, 1}, Hidden: true},
			{Name: "amount", Type: value.Type{Kind: value.Decimal, Precision: 16, Scale: 2}, Kind: table.ValueColumn, Comment: "金额"},
			{Name: "created", Type: instant, Kind: table.MilestoneColumn},
			{Name: "lead", Type: integer, Kind: table.DurationColumn, To: []int{1}, Unit: 3600},
			{Name: "late", Type: integer, Kind: table.OverdueColumn, To: []int{1, 2}, After: 90 * time.Minute, At: -1},
			{Name: "missed", Type: integer, Kind: table.OverdueColumn, To: []int{1}, At: 3, Sticky: true},
			{Name: "status", Type: text, Kind: table.StatusColumn},
			{Name: "done", Type: integer, Kind: table.FinishedColumn},
			{Name: "written", Type: instant, Kind: table.WrittenAtColumn},
			{Name: "city", Type: text, Kind: table.LookupColumn, Field: "name", By: 1},
			{Name: "place", Type: text, Kind: table.FirstOfColumn, Of: []int{10, 1}},
		},
		Partitions: []table.Partition{{Name: "dt", Columns: []int{3}, Grain: table.Daily}, {Name: "channel", Columns: []int{1}}},
	}
}

// statements gives a script without its notes.
func statements(t *testing.T, engine string, p Published) string {
	t.Helper()
	script, err := For(Options{Engine: engine, TrinoCatalog: "hive"}, p)
	if err != nil {
		t.Fatal(err)
	}
	script.Notes = nil
	return script.String()
}

func TestHive(t *testing.T) {
	got := statements(t, "hive", Published{Table: orders(t), Name: "dwd.orders", Location: "/data/仓 库", Partitions: []Partition{
		{[]string{"2026-06-11", "app"}, "/data/仓 库/dt=2026-06-11/channel=app"},
		{[]string{"2026-06-12", "a/b's"}, "/data/仓 库/dt=2026-06-12/channel=a%2Fb%27s"},
	}})
	want := strings.ReplaceAll(`CREATE SCHEMA IF NOT EXISTS "dwd";

CREATE EXTERNAL TABLE IF NOT EXISTS "dwd"."orders" (
  "order" BIGINT COMMENT 'Key: one row for each',
  "amount" DECIMAL(16,2) COMMENT '金额',
  "created" TIMESTAMP COMMENT 'When create was reached (Asia/Shanghai)',
  "lead" INT COMMENT 'Hours from create to sign',
  "late" INT COMMENT '1 while sign or cancel is overdue (due within 90m of create)',
  "missed" INT COMMENT '1 if sign was not reached by created',
  "status" STRING COMMENT 'Status of the furthest milestone reached',
  "done" INT COMMENT '1 once a final milestone is reached, or 180d after the first event',
  "written" TIMESTAMP COMMENT 'When the row last changed',
  "city" STRING COMMENT 'name of region, by channel',
  "place" STRING COMMENT 'From city, else channel'
)
COMMENT '订单'
PARTITIONED BY (
  "dt" STRING COMMENT 'The day of created',
  "channel" STRING COMMENT 'From create, else sign'
)
STORED AS PARQUET
LOCATION 'file:///data/仓 库';

SET hive.msck.path.validation=ignore;

MSCK REPAIR TABLE "dwd"."orders";
`, `"`, "`")
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestUnpartitionedTableWithoutDatabaseIsOneStatement(t *testing.T) {
	plain := orders(t)
	plain.Partitions = nil
	got := statements(t, "hive", Published{Table: plain, Name: "orders", Location: "s3://lake/orders"})
	if strings.Count(got, ";") != 1 || !strings.HasSuffix(got, "LOCATION 's3a://lake/orders';\n") {
		t.Error(got)
	}
}

func TestPartitionsComeInBatches(t *testing.T) {
	partitions := make([]Partition, 2*partitionsPerStatement+1)
	for i := range partitions {
		partitions[i] = Partition{[]string{fmt.Sprint(i), "app"}, fmt.Sprint("/w/", i)}
	}
	got := statements(t, "hive", Published{Table: orders(t), Name: "orders", Location: "/w", Discovery: Versions, Partitions: partitions})
	if batches, added := strings.Count(got, "ADD IF NOT EXISTS"), strings.Count(got, "PARTITION ("); batches != 3 || added != len(partitions) {
		t.Errorf("%d statements add %d partitions", batches, added)
	}
}

func TestChangedColumnsAreDeclaredAnewAndNoTableOfTheUsersIsTouched(t *testing.T) {
	changed := orders(t)
	changed.ColumnsRevision = 1
	for _, engine := range []string{"hive", "spark", "trino"} {
		got := statements(t, engine, Published{Table: changed, Name: "orders", Location: "/w", Partitions: []Partition{{[]string{"1", "app"}, "/w/1"}}})
		for statement := range strings.SplitSeq(got, ";\n\n") {
			if strings.Contains(statement, "orders") && !strings.Contains(statement, "orders_accrue") || !strings.Contains(got, "CREATE OR REPLACE VIEW") {
				t.Errorf("%s gets %s", engine, statement)
			}
		}
	}
}

func TestTextStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"'; DROP TABLE t; --": `'\047\073 DROP TABLE t\073 --'`,
		`C:\new "1"`:          `'C:\134new \0421\042'`,
		"a\r\n!sh\t`":         `'a\015\012!sh\011\140'`,
		"$5 ${env:HOME} 五":    `'$5 \044{env:HOME} 五'`,
	} {
		if got := literal(text); got != want {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
	if got := (hiveQL{}).text("已'😀"); got != `'\u5DF2\047\uD83D\uDE00'` {
		t.Error(got)
	}
	if got := identifier("a`b"); got != "`a``b`" {
		t.Error(got)
	}
}

func TestLongCommentFitsTheMetastore(t *testing.T) {
	got := fitComment("a" + strings.Repeat("长", 300))
	if len(got) > commentBytesMax || !utf8.ValidString(got) || !strings.HasSuffix(got, "长...") {
		t.Error(got)
	}
}
