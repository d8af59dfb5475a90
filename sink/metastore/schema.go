package metastore

import (
	"maps"
	"strings"

	"github.com/accrue-stream/accrue/sink/ddl"
)

// The field numbers of the metastore's structs, which are the same from Hive 2.3 to 4.
const (
	tableName, tableDatabase, tableOwner, tableStorage, tableLevels, tableParameters, tableType = 1, 2, 3, 7, 8, 9, 12

	partitionValues, partitionDatabase, partitionTable, partitionStorage, partitionParameters = 1, 2, 3, 6, 7

	storageColumns, storageLocation, storageInput, storageOutput, storageBuckets, storageSerde = 1, 2, 3, 4, 6, 7

	serdeClass, serdeParameters = 2, 3

	columnName, columnType, columnComment = 1, 2, 3
)

const (
	externalTable = "EXTERNAL_TABLE"
	parquetInput  = "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat"
)

func parquetStorage(columns []ddl.Field, location string) record {
	return record{
		storageColumns: columnList(columns), storageLocation: ddl.HadoopLocation(location), storageBuckets: int32(-1),
		storageInput: parquetInput, storageOutput: "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat",
		storageSerde: record{
			serdeClass: "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe", serdeParameters: mapOf(map[string]string{"serialization.format": "1"}),
		},
	}
}

func columnList(fields []ddl.Field) container {
	columns := make([]record, len(fields))
	for i, f := range fields {
		columns[i] = record{columnName: f.Name, columnType: f.Type, columnComment: f.Comment}
	}
	return listOf(columns)
}

func columnsOf(r record, field int16) (fields []ddl.Field) {
	for _, c := range itemsOf[record](r, field) {
		fields = append(fields, ddl.Field{Name: get[string](c, columnName), Type: get[string](c, columnType), Comment: get[string](c, columnComment)})
	}
	return fields
}

func sameType(a, b ddl.Field) bool {
	return strings.EqualFold(a.Name, b.Name) && strings.EqualFold(a.Type, b.Type)
}

// withoutStatistics drops what describes the old files. Hive would answer COUNT(*) from it.
func withoutStatistics(parameters map[string]string) container {
	maps.DeleteFunc(parameters, func(key, _ string) bool {
		switch key {
		case "COLUMN_STATS_ACCURATE", "numRows", "rawDataSize", "numFiles", "totalSize", "transient_lastDdlTime":
			return true
		}
		return strings.HasPrefix(key, "spark.sql.statistics.")
	})
	return mapOf(parameters)
}

// noStatistics is the environment context that keeps the metastore from listing the files.
func noStatistics() record { return record{1: mapOf(map[string]string{"DO_NOT_UPDATE_STATS": "true"})} }
