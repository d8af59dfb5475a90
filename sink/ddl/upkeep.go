package ddl

import (
	"maps"
	"slices"
	"strings"

	"github.com/accrue-stream/accrue/table"
)

// Field is a column or a partition level, as a metastore stores it.
type Field struct{ Name, Type, Comment string }

// Fields gives a table's visible columns and its partition levels.
func Fields(t *table.Table) (columns, levels []Field) {
	var all []Field
	for _, f := range fieldsOf(t) {
		all = append(all, Field{f.name, f.typ.String(), f.comment})
	}
	return all[:len(all)-len(t.Partitions)], all[len(all)-len(t.Partitions):]
}

// Upkeep spells, in HiveQL, the statements that keep a table current. Each can be run again.
type Upkeep struct {
	Table *table.Table
	Name  string
}

func (u Upkeep) quoted() string { return qualified(u.Name, identifier) }

// Describe prints the table's location and properties, and fails if there is no such table.
func (u Upkeep) Describe(s *Script) { s.add("DESCRIBE FORMATTED %s", u.quoted()) }

// DescribePartitions prints the location of each of some partitions, given by their folders.
func (u Upkeep) DescribePartitions(s *Script, folders []string) {
	for _, folder := range folders {
		s.add("DESCRIBE FORMATTED %s PARTITION (%s)", u.quoted(), partitionSpec(u.Table, table.PartitionValues(folder)))
	}
}

// ShowPartitions prints the partitions' folder names.
func (u Upkeep) ShowPartitions(s *Script) { s.add("SHOW PARTITIONS %s", u.quoted()) }

// Create makes the database and the table, unless they exist.
func (u Upkeep) Create(s *Script, location string, properties map[string]string) {
	s.createSchema(hive{}, u.Name)
	hive{}.createTable(s, &Published{Table: u.Table, Location: location, Discovery: Catalog}, u.Name)
	s.Statements[len(s.Statements)-1] += "\nTBLPROPERTIES " + propertyList(properties)
}

// Redeclare gives the table and all its partitions the present columns, and only then sets the properties.
func (u Upkeep) Redeclare(s *Script, properties map[string]string) {
	fields := fieldsOf(u.Table)
	u.replaceColumns(s, fields[:len(fields)-len(u.Table.Partitions)])
	if len(u.Table.Partitions) > 0 {
		s.Statements[len(s.Statements)-1] += " CASCADE"
	}
	s.add("ALTER TABLE %s SET TBLPROPERTIES %s", u.quoted(), propertyList(properties))
}

// KeepFirstColumn lets Redeclare take over a table with other columns, which Hive would take for a change of types.
func (u Upkeep) KeepFirstColumn(s *Script) { u.replaceColumns(s, fieldsOf(u.Table)[:1]) }

func (u Upkeep) replaceColumns(s *Script, columns []field) {
	s.add("ALTER TABLE %s REPLACE COLUMNS (\n%s\n)", u.quoted(), list(columns, func(f field) string { return declaration(f, f.typ.String()) }))
}

// DropTable drops the table, which must be external, and leaves its files whatever anyone has set meanwhile.
func (u Upkeep) DropTable(s *Script) {
	s.add("ALTER TABLE %s SET TBLPROPERTIES ('external.table.purge'='false')", u.quoted())
	s.add("DROP TABLE %s", u.quoted())
}

// SetLocation moves the table itself.
func (u Upkeep) SetLocation(s *Script, location string) {
	s.add("ALTER TABLE %s SET LOCATION %s", u.quoted(), hadoopPath(location))
}

// SetLocations puts partitions at their locations, whether or not they exist.
func (u Upkeep) SetLocations(s *Script, partitions []Partition) {
	// Hive 2.3 looks for the partition to move in the current database, however the table is named.
	if database, _, ok := strings.Cut(u.Name, "."); ok {
		s.add("USE %s", identifier(database))
	}
	s.addPartitions(&Published{Table: u.Table, Partitions: partitions}, u.Name)
	for _, p := range partitions {
		target := u.quoted()
		if len(p.Values) > 0 {
			target += " PARTITION (" + partitionSpec(u.Table, p.Values) + ")"
		}
		// A row count outlives SET LOCATION, and Hive would answer COUNT(*) from it.
		s.add("ALTER TABLE %s UPDATE STATISTICS SET ('numRows'='-1')", target)
		s.add("ALTER TABLE %s SET LOCATION %s", target, hadoopPath(p.Location))
	}
}

// Drop drops a partition, if it exists. The files of an external table stay.
func (u Upkeep) Drop(s *Script, values []string) {
	s.add("ALTER TABLE %s DROP IF EXISTS PARTITION (%s)", u.quoted(), partitionSpec(u.Table, values))
}

func propertyList(properties map[string]string) string {
	pairs := quoteAll(slices.Sorted(maps.Keys(properties)), func(key string) string { return literal(key) + "=" + literal(properties[key]) })
	return "(" + pairs + ")"
}

// HadoopLocation spells a location as Hadoop does.
func HadoopLocation(location string) string {
	if rest, isS3 := strings.CutPrefix(location, "s3://"); isS3 {
		return "s3a://" + rest
	}
	return WithScheme(location)
}
