// Package ddl prints the statements that declare a published table to a query engine.
// They run as printed, and running them again changes nothing.
package ddl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/accrue-stream/accrue/table"
)

// partitionsPerStatement keeps each call to the metastore well within its timeout.
const partitionsPerStatement = 100

// Partition is one published partition: a value for each of the table's levels, and its folder.
type Partition struct {
	Values   []string
	Location string
}

// Hive gives the statements for a table called name ("database.table" or "table").
// Locations are absolute local paths, or URIs that Hadoop knows.
func Hive(t *table.Table, name, location string, layout table.Timestamps, partitions []Partition) string {
	var out strings.Builder
	if layout == table.Int64Local {
		out.WriteString("-- Timestamps are laid out as int64_local, which needs Hive 4 or later.\n")
	}
	quoted := identifier(name)
	if database, bare, ok := strings.Cut(name, "."); ok {
		quoted = identifier(database) + "." + identifier(bare)
		fmt.Fprintf(&out, "CREATE DATABASE IF NOT EXISTS %s;\n\n", identifier(database))
	}

	fmt.Fprintf(&out, "CREATE EXTERNAL TABLE IF NOT EXISTS %s (\n%s\n)\n", quoted, columnList(t))
	if t.Comment != "" {
		fmt.Fprintf(&out, "COMMENT %s\n", literal(t.Comment))
	}
	if len(t.Partitions) > 0 {
		fmt.Fprintf(&out, "PARTITIONED BY (\n%s\n)\n", partitionList(t))
	}
	fmt.Fprintf(&out, "STORED AS PARQUET\nLOCATION %s;\n", hadoopPath(location))

	if len(t.Partitions) > 0 {
		for batch := range slices.Chunk(partitions, partitionsPerStatement) {
			fmt.Fprintf(&out, "\nALTER TABLE %s ADD IF NOT EXISTS", quoted)
			for _, p := range batch {
				fmt.Fprintf(&out, "\n  PARTITION (%s) LOCATION %s", partitionSpec(t, p.Values), hadoopPath(p.Location))
			}
			out.WriteString(";\n")
		}
	}
	return out.String()
}

func columnList(t *table.Table) string {
	var lines []string
	for i := range t.Columns {
		if c := &t.Columns[i]; !c.Hidden {
			lines = append(lines, declaration(c.Name, c.Type.String(), columnComment(t, c)))
		}
	}
	return strings.Join(lines, ",\n")
}

func partitionList(t *table.Table) string {
	lines := make([]string, len(t.Partitions))
	for i := range t.Partitions {
		p := &t.Partitions[i]
		lines[i] = declaration(p.Name, "string", partitionComment(t, p))
	}
	return strings.Join(lines, ",\n")
}

func declaration(name, typ, comment string) string {
	return fmt.Sprintf("  %s %s COMMENT %s", identifier(name), strings.ToUpper(typ), literal(fitComment(comment)))
}

func partitionSpec(t *table.Table, values []string) string {
	pairs := make([]string, len(values))
	for i, v := range values {
		pairs[i] = identifier(t.Partitions[i].Name) + "=" + literal(v)
	}
	return strings.Join(pairs, ", ")
}

// hadoopPath names the file system, since Hive's default is usually HDFS.
// Hadoop takes the rest as it stands, so it must not be escaped as a URL is.
func hadoopPath(location string) string {
	if strings.HasPrefix(location, "/") {
		location = "file://" + location
	}
	return literal(location)
}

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
