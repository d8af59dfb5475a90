package iceberg

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"reflect"
	"slices"
	"strconv"
	"sync"

	"github.com/accrue-stream/accrue/config"
	"github.com/accrue-stream/accrue/sink/ddl"
	"github.com/accrue-stream/accrue/sink/iceberg/metadata"
	"github.com/accrue-stream/accrue/sink/parquet"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// layout is how files are written for one schema. Its field IDs are those that the catalog assigned.
type layout struct {
	schema    metadata.Schema
	spec      metadata.Spec
	manifests *metadata.Manifests
	// columns is a hash of the field IDs and the spec.
	columns uint32
	// fieldIDs is the value of the fieldsProperty.
	fieldIDs  string
	renderers sync.Pool
}

// renderer is the memory for making one file after another.
type renderer struct {
	rows, deletes *parquet.Writer
	values        []value.Value
	content       bytes.Buffer
	keys          keyWriter
}

// levels are a table's partitions without the shard, which readers do not see.
func levels(t *table.Table) []table.Partition {
	if t.IsSharded() {
		return t.Partitions[:len(t.Partitions)-1]
	}
	return t.Partitions
}

// columnsOf gives the visible columns and then the partitions. None is required, as a key may be hidden at first.
func columnsOf(t *table.Table) (fields []metadata.Field) {
	columns, partitions := ddl.Fields(t)
	for _, f := range append(columns, partitions[:len(levels(t))]...) {
		typ := f.Type
		if typ == "bigint" {
			typ = "long"
		}
		fields = append(fields, metadata.Field{Name: f.Name, Type: typ, Doc: f.Comment})
	}
	return fields
}

// fieldsProperty gives Iceberg's field ID for each column, by its own ID, and for each partition level, by its name.
// Names would not do, as they pass from one column to another.
const fieldsProperty = "accrue.fields"

// schemaOf gives the schema for a table's columns, and the fieldsProperty that goes with it.
func (v *view) schemaOf(t *table.Table) (_ metadata.Schema, property string) {
	known, next, fields := map[string]int{}, map[string]int{}, columnsOf(t)
	hasIDs := v.isSameTable && json.Unmarshal([]byte(v.Properties[fieldsProperty]), &known) == nil
	var keys []string
	for _, c := range t.Columns {
		key := strconv.Itoa(c.ID)
		if !c.Hidden {
			keys = append(keys, key)
		} else if id := known[key]; id != 0 {
			next[key] = id // it may be shown again
		}
	}
	for _, level := range levels(t) {
		keys = append(keys, "partition "+level.Name)
	}
	for i := range fields {
		fields[i].ID = known[keys[i]]
		if !hasIDs { // whoever created the table has numbered its fields
			fields[i].ID = v.FieldID(fields[i].Name)
		}
	}
	schema := v.SchemaFor(fields)
	for i, f := range schema.Fields {
		next[keys[i]] = f.ID
	}
	text, _ := json.Marshal(next) // it has only numbers and text
	return schema, string(text)
}

func levelsOf(t *table.Table, schema metadata.Schema) []metadata.Field {
	return schema.Fields[len(schema.Fields)-len(levels(t)):]
}

func (a *area) partitionOf(folder string) []string {
	return table.PartitionValues(folder)[:len(levels(a.Table))]
}

func (a *area) layoutFor(v *view) (*layout, error) {
	t := a.Table
	schema, fieldIDs := v.schemaOf(t)
	spec := v.SpecFor(levelsOf(t, schema))
	if last := a.lastLayout.Load(); last != nil && last.fieldIDs == fieldIDs && reflect.DeepEqual(last.schema, schema) && reflect.DeepEqual(last.spec, spec) {
		return last, nil
	}
	manifests, err := metadata.NewManifests(schema, spec)
	if err != nil {
		return nil, err
	}
	l := &layout{schema: schema, spec: spec, manifests: manifests, columns: uint32(spec.ID), fieldIDs: fieldIDs}
	var fields []parquet.Field
	for _, f := range schema.Fields {
		fields = append(fields, parquet.Field{ID: f.ID})
		l.columns = crc32.Update(l.columns, crc32.IEEETable, fmt.Append(nil, f.ID, ","))
	}
	// Iceberg wants the partitions' values in the files too.
	withLevels := *t
	withLevels.Columns = slices.Clone(t.Columns)
	for _, level := range levels(t) {
		withLevels.Columns = append(withLevels.Columns, table.Column{Name: level.Name, Type: value.Type{Kind: value.String}})
	}
	l.renderers.New = func() any {
		return &renderer{
			rows: parquet.NewWriterOf(&withLevels, config.Int64Local, fields), values: make([]value.Value, len(withLevels.Columns)),
			deletes: newDeletesWriter(),
		}
	}
	a.lastLayout.Store(l)
	return l, nil
}

// boundBytesMax keeps long text out of manifests.
const boundBytesMax = 64

// statsOf gives a file's statistics as manifests have them, which differs little from how Parquet does.
func (l *layout) statsOf(w *parquet.Writer) []metadata.Column {
	columns := make([]metadata.Column, len(l.schema.Fields))
	for i, stats := range w.Stats() {
		f := &l.schema.Fields[i]
		columns[i] = metadata.Column{ID: f.ID, Nulls: stats.Nulls}
		if max(len(stats.Least), len(stats.Greatest)) <= boundBytesMax {
			columns[i].Least, columns[i].Greatest = f.Bound(stats.Least), f.Bound(stats.Greatest)
		}
	}
	return columns
}

// isDeclared reports whether the table has the layout's schema and spec as its current ones.
func (v *view) isDeclared() bool {
	return v.layout.schema.ID == v.CurrentSchemaID && v.layout.spec.ID == v.DefaultSpecID
}
