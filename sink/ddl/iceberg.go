package ddl

import (
	"errors"
	"strings"
)

func (p *Published) isIceberg() bool {
	return p.Discovery == IcebergFolder || p.Discovery == IcebergCatalog
}

// declareIceberg makes an Iceberg table readable. It gives the quoted name to query it by, and the name for its history.
// catalog is what the engine calls the table's catalog.
func (s *Script) declareIceberg(e engine, p *Published, catalog string) (source, history string, err error) {
	schema, bare := SplitName(p.Name)
	source = e.identifier(catalog) + "." + e.identifier(schema) + "." + e.identifier(bare)
	if p.Discovery == IcebergCatalog {
		s.note("accrue keeps the table %s current in its catalog, which these statements call %s.", p.Name, catalog)
	} else if p.IsNew {
		return "", "", errors.New("the table has not been started; run `accrue run` or `accrue backfill` first")
	}
	switch e.(type) {
	case duckDB:
		if strings.HasPrefix(p.Location, "hdfs://") {
			return "", "", errNoHDFS
		}
		s.note("DuckDB needs its iceberg extension.")
		if p.Discovery == IcebergCatalog {
			s.note("ATTACH the catalog first. DuckDB takes a REST catalog or Glue, and no Hive metastore.")
		} else {
			source = "iceberg_scan(" + e.text(p.Location) + ")"
		}
		return s.viewOfAll(e, p, source), p.Name + "_history", nil
	case spark:
		s.note("Spark needs the Iceberg runtime jar, and version 3.4 or later.")
		if p.Discovery == IcebergCatalog {
			return source, p.Name + "_spark_history", nil
		}
		// To Iceberg, a folder is a catalog whose tables are the folders within it.
		catalog = "accrue_" + schema + "_" + bare
		at := strings.LastIndex(p.Location, "/")
		s.note("Run the SET statements in each session, or put them into the settings of Spark.")
		for _, setting := range [][2]string{
			{"", "org.apache.iceberg.spark.SparkCatalog"}, {".type", "hadoop"}, {".cache-enabled", "false"}, {".warehouse", HadoopLocation(p.Location[:at])},
		} {
			s.add("SET %s=%s", identifier("spark.sql.catalog."+catalog+setting[0]), identifier(setting[1]))
		}
		return s.viewOfAll(e, p, identifier(catalog)+"."+identifier(p.Location[at+1:])), p.Name + "_history", nil
	case trino:
		if p.Discovery != IcebergCatalog {
			return "", "", errors.New("an Iceberg table needs sink.catalog or sink.metastore for Trino to follow it")
		}
		return source, p.Name + "_trino_history", nil
	}
	return "", "", errors.New("there are no statements for Hive on an Iceberg table; use --engine spark, trino or duckdb")
}

// viewOfAll gives the table its own name, and returns that quoted.
func (s *Script) viewOfAll(e engine, p *Published, source string) string {
	s.createSchema(e, p.Name)
	s.createView(e, p.Name, "SELECT * FROM "+source)
	return e.tableName(p.Name)
}
