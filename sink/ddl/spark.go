package ddl

import (
	"fmt"
	"strings"

	"github.com/accrue-stream/accrue/table/value"
)

// spark takes every stored time in a TIMESTAMP column for an instant, and shows it in the session's zone.
// A TIMESTAMP_NTZ column shows what is stored.
type spark struct{ hiveQL }

func (spark) wallClockType() string { return "TIMESTAMP_NTZ" }

func (e spark) declare(s *Script, p *Published) (source, history string, err error) {
	// By way of a count of microseconds, as a cast would use the session's zone.
	convert := func(column string) string {
		return fmt.Sprintf("TIMESTAMP_NTZ '1970-01-01 00:00:00' + INTERVAL '0.000001' SECOND * unix_micros(from_utc_timestamp(%s, %s))",
			column, literal(p.readingZone()))
	}
	if p.hasTimes() {
		s.note("TIMESTAMP_NTZ needs Spark 3.4 or later.")
	}
	if p.Discovery != Catalog {
		if !p.storesInstants() {
			convert = nil
		}
		return p.Name, p.Name + "_history", s.declareExternal(e, p, convert)
	}
	s.noteCatalog(p)
	source = p.Name
	if p.hasTimes() {
		source += "_spark"
		s.note("%s shows the right times only after SET TIME ZONE, as below. The view %s shows them in any session.", p.Name, source)
		s.addOnce("SET TIME ZONE %s", literal(p.readingZone()))
		s.viewOver(e, p, source, p.Name, convert)
	}
	return source, p.Name + "_spark_history", nil
}

func (e spark) createTable(s *Script, p *Published, name string) {
	t := p.Table
	columns := list(fieldsOf(t), func(f field) string {
		if f.typ.Kind == value.Timestamp && !p.storesInstants() {
			return declaration(f, e.wallClockType())
		}
		return declaration(f, f.typ.String())
	})
	clauses := []string{"USING PARQUET"}
	if t.Comment != "" {
		clauses = append(clauses, "COMMENT "+literal(t.Comment))
	}
	if len(t.Partitions) > 0 {
		clauses = append(clauses, "PARTITIONED BY ("+quoteAll(levelsOf(t), identifier)+")")
	}
	s.add("CREATE TABLE IF NOT EXISTS %s (\n%s\n)\n%s\nLOCATION %s", e.tableName(name), columns, strings.Join(clauses, "\n"), hadoopPath(p.tableLocation()))
	if p.Discovery != Folders {
		s.addPartitions(p, name)
		return
	}
	s.note("Spark remembers the files that it has seen. In a session that outlasts a flush, run REFRESH TABLE %s before a query.", p.Name)
	if len(t.Partitions) > 0 && !p.LacksFolder {
		s.add("MSCK REPAIR TABLE %s SYNC PARTITIONS", e.tableName(name))
	}
}
