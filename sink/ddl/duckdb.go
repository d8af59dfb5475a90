package ddl

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/accrue-stream/accrue/table/value"
)

// duckDB shows times as they are stored, and has no external tables: the table is a view over its files.
type duckDB struct{ standardSQL }

func (e duckDB) schemaName(schema string) string { return e.identifier(schema) }

func (e duckDB) tableName(name string) string { return qualified(name, e.identifier) }

var errNoHDFS = errors.New("DuckDB cannot read hdfs://; use --engine hive, spark or trino, or publish to a local folder or S3")

func (e duckDB) declare(s *Script, p *Published) (source, history string, err error) {
	if strings.HasPrefix(p.Location, "hdfs://") {
		return "", "", errNoHDFS
	}
	if !strings.HasPrefix(p.Location, "/") {
		s.note("DuckDB reads S3 with its httpfs extension. Give it the endpoint and credentials with CREATE SECRET first.")
	}
	s.createSchema(e, p.Name)
	fields := fieldsOf(p.Table)
	stored := fields[:len(fields)-len(p.Table.Partitions)]
	// A stated schema leaves out format 1's hidden columns, gives null for those newer than a file, and needs no pass over every file.
	schema := list(stored, func(f field) string {
		return fmt.Sprintf("%s: {name: %[1]s, type: '%s', default_value: NULL}", e.text(f.name), e.typeOf(f))
	})
	read := fmt.Sprintf("%s, hive_partitioning = false, filename = '_file', schema = MAP {\n%s\n}", e.files(s, p), schema)
	from := "read_parquet(" + read + ")"
	if len(p.Partitions) == 0 {
		s.note("%s has no rows yet, and a view over no files needs DuckDB 2.0 or later.", p.Name)
		from = fmt.Sprintf("(FROM read_parquet(%s, allow_empty = true) UNION ALL BY NAME SELECT '' AS _file,\n%s\nWHERE false)", read, e.nulls(stored))
	}
	s.createView(e, p.Name, "SELECT\n"+list(fields, func(f field) string { return e.column(p, f) })+"\nFROM "+from)
	return p.Name, p.Name + "_history", nil
}

func (e duckDB) column(p *Published, f field) string {
	name := e.identifier(f.name)
	switch {
	case f.isPartition:
		// Filters on this skip files, as with hive_partitioning, which would also read the folders above the table.
		return fmt.Sprintf("url_decode(regexp_extract(_file, '.*/%s=([^/]*)/', 1)) AS %s", f.name, name)
	case f.typ.Kind != value.Timestamp || !p.storesInstants():
		return name
	}
	if offset, isFixed := fixedOffset(p.Table.Zone); isFixed {
		return fmt.Sprintf("%s + to_seconds(%.0f) AS %[1]s", name, offset.Seconds())
	}
	return fmt.Sprintf("timezone(%s, timezone('UTC', %s)) AS %[2]s", e.text(p.readingZone()), name)
}

// files gives the expression for the current files. No pattern in it can match an old version.
func (e duckDB) files(s *Script, p *Published) string {
	switch {
	case p.Discovery == Folders:
		return e.pattern(p.Location, strings.Repeat("/*", len(p.Table.Partitions))+"/*.parquet")
	case len(p.FileLists) > 0:
		s.note("Run these in each session, and again to see later flushes. Replaced files are deleted after sink.grace.")
		variable, lists := "accrue:"+p.Name, make([]string, len(p.FileLists))
		for i, list := range p.FileLists {
			lists[i] = e.pattern(list, "")
		}
		s.add("SET VARIABLE %s = (\n  SELECT list_filter(string_split(regexp_replace(string_agg(content, ''), '%s', '[\\0]', 'g'), chr(10)), lambda path: path <> '')\n  FROM read_text([%s])\n)",
			e.identifier(variable), wildcard, strings.Join(lists, ", "))
		return "getvariable(" + e.text(variable) + ")"
	}
	s.note("These name the folders that are current now. Print and run them again to see later flushes. Replaced folders are deleted after sink.grace.")
	patterns := make([]string, len(p.Partitions))
	for i, partition := range p.Partitions {
		patterns[i] = "\n  " + e.pattern(partition.Location, "/*.parquet")
	}
	return "[" + strings.Join(patterns, ",") + "\n]::VARCHAR[]"
}

// wildcard matches the characters that DuckDB expands in a path.
var wildcard = regexp.MustCompile(`[*?\[]`)

func (e duckDB) pattern(location, wildcards string) string {
	return e.text(wildcard.ReplaceAllString(strings.TrimSuffix(location, "/"), "[$0]") + wildcards)
}
