package ddl

import (
	"fmt"

	"github.com/accrue-stream/accrue/config"
)

// trino shows INT96 times in a zone that its catalog sets, and that no statement can learn or change.
type trino struct {
	standardSQL
	catalog string
}

func (e trino) schemaName(schema string) string {
	return e.identifier(e.catalog) + "." + e.identifier(schema)
}

func (e trino) tableName(name string) string {
	schema, bare := SplitName(name)
	return e.schemaName(schema) + "." + e.identifier(bare)
}

func (e trino) declare(s *Script, p *Published) (source, history string, err error) {
	if p.hasTimes() {
		if p.Layout != config.Int64Local {
			s.note("Times are right only if the properties of the catalog have hive.parquet.time-zone=%s. The default is the zone of the server, and no statement can change it.", p.readingZone())
		}
		s.note("Views, and other sessions, round times to milliseconds unless the catalog has hive.timestamp-precision=MICROSECONDS.")
		s.addOnce("SET SESSION %s.timestamp_precision = 'MICROSECONDS'", e.identifier(e.catalog))
	}
	if p.Discovery == Catalog {
		s.noteCatalog(p)
		return p.Name, p.Name + "_trino_history", nil
	}
	// Trino refuses a table whose folder does not exist.
	if p.LacksFolder {
		s.note("%s is left out, as Trino needs its folder to exist. Run these again once it has rows.", p.Name)
		return "", "", nil
	}
	if p.Discovery == Versions && len(p.Partitions) == 0 {
		s.note("%s has no rows. Print and run these again once it has.", p.Name)
		s.createSchema(e, p.Name)
		s.createView(e, p.Name, "SELECT\n"+e.nulls(fieldsOf(p.Table))+"\nWHERE false")
		return p.Name, p.Name + "_history", nil
	}
	return p.Name, p.Name + "_history", s.declareExternal(e, p, nil)
}

func (e trino) createTable(s *Script, p *Published, name string) {
	t := p.Table
	columns := list(fieldsOf(t), func(f field) string {
		return fmt.Sprintf("%s %s COMMENT %s", e.identifier(f.name), e.typeOf(f), e.text(f.comment))
	})
	var comment, partitioning string
	if t.Comment != "" {
		comment = "COMMENT " + e.text(t.Comment) + "\n"
	}
	levels := "ARRAY[" + quoteAll(levelsOf(t), e.text) + "]"
	if len(t.Partitions) > 0 {
		partitioning = ", partitioned_by = " + levels
	}
	s.add("CREATE TABLE IF NOT EXISTS %s (\n%s\n)\n%sWITH (format = 'PARQUET', external_location = %s%s)",
		e.tableName(name), columns, comment, e.text(WithScheme(p.tableLocation())), partitioning)
	if len(t.Partitions) == 0 {
		return
	}
	schema, bare := SplitName(name)
	system, subject := e.schemaName("system"), e.text(schema)+", "+e.text(bare)
	if p.Discovery == Folders {
		s.add("CALL %s.sync_partition_metadata(%s, 'FULL')", system, subject)
		return
	}
	s.note("The catalog needs hive.allow-register-partition-procedure=true.")
	for _, partition := range p.Partitions {
		s.add("CALL %s.register_partition(%s, %s, ARRAY[%s], %s)",
			system, subject, levels, quoteAll(partition.Values, e.text), e.text(WithScheme(partition.Location)))
	}
}
