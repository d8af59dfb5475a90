package ddl

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/table"
)

// partitionsPerStatement keeps each call to the metastore well within its timeout.
const partitionsPerStatement = 100

// hive learns from each file how its times are laid out, as far as its version knows how.
type hive struct{ hiveQL }

func (hive) wallClockType() string { return "TIMESTAMP" }

func (e hive) declare(s *Script, p *Published) (source, history string, err error) {
	if p.Layout == config.Int64Local && p.hasTimes() {
		s.note("Times are laid out as int64_local, which needs Hive 4. For an older Hive, build the table anew with another sink.timestamps.")
	}
	if p.storesInstants() {
		s.note("Hive 2 shows these times in the zone of its JVMs, so they must all run in %s. Hive 3.1.3 and later need nothing.", p.readingZone())
	}
	if p.Discovery == Catalog {
		s.noteCatalog(p)
	} else {
		err = s.declareExternal(e, p, nil)
	}
	return p.Name, p.Name + "_history", err
}

func (e hive) createTable(s *Script, p *Published, name string) {
	t := p.Table
	fields, declare := fieldsOf(t), func(f field) string { return declaration(f, f.typ.String()) }
	columns := len(fields) - len(t.Partitions)
	var clauses string
	if t.Comment != "" {
		clauses = "COMMENT " + literal(t.Comment) + "\n"
	}
	if len(t.Partitions) > 0 {
		clauses += "PARTITIONED BY (\n" + list(fields[columns:], declare) + "\n)\n"
	}
	s.add("CREATE EXTERNAL TABLE IF NOT EXISTS %s (\n%s\n)\n%sSTORED AS PARQUET\nLOCATION %s",
		e.tableName(name), list(fields[:columns], declare), clauses, hadoopPath(p.tableLocation()))
	switch {
	case p.Discovery != Folders:
		s.addPartitions(p, name)
	case len(p.Partitions) > 0 && len(t.Partitions) > 0:
		if slices.ContainsFunc(p.Partitions, func(partition Partition) bool {
			return strings.Contains(strings.TrimPrefix(partition.Location, p.Location), "%")
		}) {
			s.addOnce("SET hive.msck.path.validation=ignore") // or it fails on any folder with an escape
		}
		// It looks only in the table's own folder, so another table of this name gets none of these partitions.
		s.add("MSCK REPAIR TABLE %s", e.tableName(name))
		if name == p.Name {
			s.note("A partition that has gone stays listed, with no rows, until ALTER TABLE ... DROP PARTITION.")
		}
	}
}

func (s *Script) addPartitions(p *Published, name string) {
	if len(p.Table.Partitions) == 0 {
		return
	}
	for batch := range slices.Chunk(p.Partitions, partitionsPerStatement) {
		var added strings.Builder
		for _, partition := range batch {
			fmt.Fprintf(&added, "\n  PARTITION (%s) LOCATION %s", partitionSpec(p.Table, partition.Values), hadoopPath(partition.Location))
		}
		s.add("ALTER TABLE %s ADD IF NOT EXISTS%s", qualified(name, identifier), added.String())
	}
}

// hiveQL is how Hive and Spark spell things.
type hiveQL struct{}

func (hiveQL) identifier(name string) string { return identifier(name) }
func (hiveQL) schemaName(name string) string { return identifier(name) }
func (hiveQL) tableName(name string) string  { return qualified(name, identifier) }

// text keeps to ASCII, since a metastore on MySQL stores a view's text as Latin-1.
func (hiveQL) text(text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(literal(text))) {
		if unit < utf8.RuneSelf {
			out = append(out, byte(unit))
		} else {
			out = fmt.Appendf(out, `\u%04X`, unit)
		}
	}
	return string(out)
}

func declaration(f field, typ string) string {
	return fmt.Sprintf("%s %s COMMENT %s", identifier(f.name), strings.ToUpper(typ), literal(f.comment))
}

func partitionSpec(t *table.Table, values []string) string {
	pairs := make([]string, len(values))
	for i, v := range values {
		pairs[i] = identifier(t.Partitions[i].Name) + "=" + literal(v)
	}
	return strings.Join(pairs, ", ")
}

// hadoopPath quotes a location as Hadoop spells it.
func hadoopPath(location string) string { return literal(HadoopLocation(location)) }

func identifier(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// literal quotes text. Clients split scripts at quotes and semicolons, each by its own rules, and expand ${...}
// even inside quotes. None of them looks into an octal escape, which every Hive and Spark reads.
func literal(text string) string {
	out := []byte{'\''}
	for i, c := range []byte(text) {
		if c < ' ' || strings.IndexByte("'\"`\\;\x7f", c) >= 0 || strings.HasPrefix(text[i:], "${") {
			out = fmt.Appendf(out, `\%03o`, c)
		} else {
			out = append(out, c)
		}
	}
	return string(append(out, '\''))
}
