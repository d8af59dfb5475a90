// Package ddl prints the statements that declare a published table to a query engine, so that its times show as
// wall-clock times of the table's zone. They run as printed, can be run again, and drop no table but their own.
package ddl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// Discovery is how readers find a table's current files.
type Discovery uint8

// The ways of discovery.
const (
	// Folders are name=value folders that always hold the current files.
	Folders Discovery = iota
	// Versions are folders that never change, so a reader must be told of each new one.
	Versions
	// Catalog is Versions with a metastore table that is kept current.
	Catalog
	// IcebergFolder is an Iceberg table without a catalog, and IcebergCatalog one in any.
	IcebergFolder
	IcebergCatalog
)

// Published is a table, or its archive, as it stands. Locations are absolute local paths, or addresses that are not escaped.
type Published struct {
	Table       *table.Table
	Name        string // "database.table" or "table"
	Location    string
	Layout      config.Timestamps
	Discovery   Discovery
	IsNew       bool        // no writer has started the table yet
	LacksFolder bool        // with Folders: Location does not exist yet
	Partitions  []Partition // at most one, with no values, if the table has no levels
	FileLists   []string    // text files of the current files' paths, one for each shard, if there are any
}

// Partition is one published partition: a value for each of the table's levels, and its folder.
type Partition struct {
	Values   []string
	Location string
}

// Options choose the statements.
type Options struct {
	Engine       string // hive, spark, trino or duckdb
	History      bool
	TrinoCatalog string
	// IcebergCatalog is the engine's name for the catalog of an Iceberg table.
	IcebergCatalog string
}

// Script is the statements to run, with notes on what the user must do besides.
type Script struct {
	// Notes hold no quote or semicolon, which some clients heed even in a comment.
	Notes      []string
	Statements []string
}

// engine is what differs among the query engines.
type engine interface {
	// declare makes the table readable, and gives the name to query it by and the name for its history.
	// It gives none if the engine cannot have the table yet.
	declare(s *Script, p *Published) (source, history string, err error)
	identifier(name string) string
	schemaName(name string) string
	tableName(name string) string
	// text quotes text, fit for the body of a view.
	text(text string) string
	wallClockType() string
}

// For gives the script for a table, and then its archive if it has one. An error says why the engine cannot have what was asked for.
func For(options Options, tables ...Published) (*Script, error) {
	if len(tables) > 0 && tables[0].isIceberg() {
		options.TrinoCatalog = options.IcebergCatalog
	}
	engines := map[string]engine{"hive": hive{}, "spark": spark{}, "trino": trino{catalog: options.TrinoCatalog}, "duckdb": duckDB{}}
	e, known := engines[strings.ToLower(options.Engine)]
	if !known {
		return nil, fmt.Errorf("the engine %q is not known; use hive, spark, trino or duckdb", options.Engine)
	}
	s := &Script{}
	var sources, histories []string
	for i := range tables {
		source, history, err := s.declare(e, &tables[i], options)
		if err != nil {
			return nil, err
		}
		if source != "" {
			sources, histories = append(sources, source), append(histories, history)
		}
	}
	// The table's history covers its archive too, which comes after it.
	for i := 0; options.History && i < len(sources); i++ {
		if err := s.history(e, tables[0].Table, sources[i:], histories[i]); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// declare gives the name to query a table by, quoted, and the name for its history.
func (s *Script) declare(e engine, p *Published, options Options) (source, history string, err error) {
	if p.isIceberg() {
		if options.History {
			s.createSchema(e, p.Name)
		}
		return s.declareIceberg(e, p, options.IcebergCatalog)
	}
	source, history, err = e.declare(s, p)
	if source != "" {
		source = e.tableName(source)
	}
	return source, history, err
}

// String gives the notes as comments, then the statements.
func (s *Script) String() string {
	var out strings.Builder
	for _, note := range s.Notes {
		fmt.Fprintf(&out, "-- %s\n", note)
	}
	for _, statement := range s.Statements {
		if out.Len() > 0 {
			out.WriteByte('\n')
		}
		fmt.Fprintf(&out, "%s;\n", statement)
	}
	return out.String()
}

// note and addOnce leave out what a table and its archive would both say.
func (s *Script) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(s.Notes, note) {
		s.Notes = append(s.Notes, note)
	}
}

func (s *Script) addOnce(format string, args ...any) {
	if statement := fmt.Sprintf(format, args...); !slices.Contains(s.Statements, statement) {
		s.Statements = append(s.Statements, statement)
	}
}

func (s *Script) add(format string, args ...any) {
	s.Statements = append(s.Statements, fmt.Sprintf(format, args...))
}

func (s *Script) createSchema(e engine, tableName string) {
	if database, _, ok := strings.Cut(tableName, "."); ok {
		s.addOnce("CREATE SCHEMA IF NOT EXISTS %s", e.schemaName(database))
	}
}

func (s *Script) createView(e engine, name, query string) {
	s.add("CREATE OR REPLACE VIEW %s AS\n%s", e.tableName(name), query)
}

// SplitName splits "database.table". A bare name is in the database "default".
func SplitName(name string) (database, bare string) {
	if database, bare, ok := strings.Cut(name, "."); ok {
		return database, bare
	}
	return "default", name
}

// qualified quotes each part of "database.table".
func qualified(name string, quote func(string) string) string {
	if database, bare, ok := strings.Cut(name, "."); ok {
		return quote(database) + "." + quote(bare)
	}
	return quote(name)
}

// field is a column or a partition level, as readers see it.
type field struct {
	name, comment string
	typ           value.Type
	isPartition   bool
}

// fieldsOf gives the visible columns, then the partition levels, which are all text.
func fieldsOf(t *table.Table) []field {
	var fields []field
	for i := range t.Columns {
		if c := &t.Columns[i]; !c.Hidden {
			fields = append(fields, field{name: c.Name, comment: fitComment(columnComment(t, c)), typ: c.Type})
		}
	}
	for i := range t.Partitions {
		p := &t.Partitions[i]
		fields = append(fields, field{p.Name, fitComment(partitionComment(t, p)), value.Type{Kind: value.String}, true})
	}
	return fields
}

// list spells each field on a line of its own.
func list(fields []field, spell func(field) string) string {
	lines := make([]string, len(fields))
	for i, f := range fields {
		lines[i] = "  " + spell(f)
	}
	return strings.Join(lines, ",\n")
}

func quoteAll(texts []string, quote func(string) string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return strings.Join(quoted, ", ")
}

func levelsOf(t *table.Table) []string {
	names := make([]string, len(t.Partitions))
	for i := range t.Partitions {
		names[i] = t.Partitions[i].Name
	}
	return names
}
