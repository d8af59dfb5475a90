package ddl

import (
	"errors"
	"strings"

	"github.com/accrue-stream/accrue/table/value"
)

// externalEngine is an engine that keeps external tables in a metastore.
type externalEngine interface {
	engine
	// createTable creates the table under a name, unless that is taken, and gives it the partitions.
	createTable(s *Script, p *Published, name string)
}

// declareExternal makes p.Name readable when accrue keeps no catalog. convert, if set, turns a stored time into a wall-clock one.
//
// Only building a table anew rids it of every old location and column in all these engines. The table of the user's own name
// might be a managed one, whose files DROP would delete. So what is rebuilt has a name of ours, and the user's name
// is a view, which cannot replace a table.
func (s *Script) declareExternal(e externalEngine, p *Published, convert func(column string) string) error {
	if p.IsNew && len(p.Table.Partitions) == 0 {
		return errors.New("the table has not been started, and accrue would not start it in a folder that the engine has made; run `accrue run` or `accrue backfill` first")
	}
	s.createSchema(e, p.Name)
	if p.Discovery == Folders {
		s.note("Run these again to add new partitions. Print them anew after a change of the columns.")
	} else {
		s.note("These name the folders that are current now. Print and run them again to see later flushes, and within sink.grace, after which replaced folders are deleted. With sink.metastore there is no need to.")
	}
	if p.Discovery == Folders && convert == nil {
		if p.Table.ColumnsRevision == 0 {
			e.createTable(s, p, p.Name)
			return nil
		}
		s.note("The columns have changed, so %s is a view from now on. If earlier statements made it an external table, drop that once, which deletes no file.", p.Name)
	}
	files, next := p.Name+"_accrue", p.Name+"_accrue_next"
	s.add("DROP TABLE IF EXISTS %s", e.tableName(next))
	e.createTable(s, p, next)
	s.add("DROP TABLE IF EXISTS %s", e.tableName(files))
	s.add("ALTER TABLE %s RENAME TO %s", e.tableName(next), e.tableName(files))
	s.viewOver(e, p, p.Name, files, convert)
	return nil
}

func (s *Script) viewOver(e engine, p *Published, name, source string, convert func(column string) string) {
	columns := list(fieldsOf(p.Table), func(f field) string {
		column := e.identifier(f.name)
		if convert == nil || f.typ.Kind != value.Timestamp {
			return column
		}
		return convert(column) + " AS " + column
	})
	s.createView(e, name, "SELECT\n"+columns+"\nFROM "+e.tableName(source))
}

func (s *Script) noteCatalog(p *Published) {
	s.note("accrue keeps the table %s current in the metastore, so there is no need to create it.", p.Name)
}

// tableLocation is the folder that a new external table is given.
func (p *Published) tableLocation() string {
	if len(p.Table.Partitions) == 0 && len(p.Partitions) > 0 {
		return p.Partitions[0].Location
	}
	return p.Location
}

// WithScheme names the file system of a local path, since an engine's default is usually HDFS.
// Engines take the rest as it stands, so it must not be escaped as a URL is.
func WithScheme(location string) string {
	if strings.HasPrefix(location, "/") {
		return "file://" + location
	}
	return location
}
