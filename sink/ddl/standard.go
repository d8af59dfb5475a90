package ddl

import (
	"strings"

	"github.com/accrue-stream/accrue/table/value"
)

// standardSQL is how Trino and DuckDB spell things.
type standardSQL struct{}

func (standardSQL) identifier(name string) string {
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

func (standardSQL) text(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func (standardSQL) wallClockType() string { return "TIMESTAMP(6)" }

func (e standardSQL) typeOf(f field) string {
	switch f.typ.Kind {
	case value.String:
		return "VARCHAR"
	case value.Timestamp:
		return e.wallClockType()
	}
	return strings.ToUpper(f.typ.String())
}

// nulls is a select list that gives a table without files its columns.
func (e standardSQL) nulls(fields []field) string {
	return list(fields, func(f field) string { return "CAST(NULL AS " + e.typeOf(f) + ") AS " + e.identifier(f.name) })
}
