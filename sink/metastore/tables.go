package metastore

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/accrue-stream/accrue/sink/ddl"
)

// Check implements Catalog.
func (m *Thrift) Check(ctx context.Context, t Table) error {
	return m.withSession(ctx, t, func(s *session) error { _, err := s.ownTable(ctx); return err })
}

// storedTable gives nil if there is no such table.
func (s *session) storedTable(ctx context.Context) (record, error) {
	const noSuchObject = 2
	reply, err := s.call(ctx, "get_table_req", record{1: s.database, 2: s.name})
	if isException(err, noSuchObject) {
		return nil, nil
	}
	return get[record](get[record](reply, 0), 1), err
}

// ownTable is storedTable, but refuses a table that is not accrue's.
func (s *session) ownTable(ctx context.Context) (record, error) {
	stored, err := s.storedTable(ctx)
	if stored == nil {
		return nil, err
	}
	storage, parameters := get[record](stored, tableStorage), textMap(stored, tableParameters)
	columns, levels := ddl.Fields(s.Definition)
	return stored, s.accept(ctx, found{
		isExternal: get[string](stored, tableType) == externalTable, location: get[string](storage, storageLocation),
		hasAnyID: parameters[idProperty] != "", hasOurID: s.ID != "" && parameters[idProperty] == s.ID,
		hasOtherHome: parameters[homeProperty] != "" && parameters[homeProperty] != s.home(),
		// Spark reads a table that names a provider by its own properties, and not by what accrue would keep current.
		hasOurColumns: get[string](storage, storageInput) == parquetInput && parameters["spark.sql.sources.provider"] == "" &&
			slices.EqualFunc(columnsOf(storage, storageColumns), columns, sameType) && slices.EqualFunc(columnsOf(stored, tableLevels), levels, sameType),
	})
}

// Declare implements Catalog.
func (m *Thrift) Declare(ctx context.Context, t Table, step Step, fence Fence) (isComplete bool, err error) {
	err = m.withSession(ctx, t, func(s *session) error {
		stored, err := s.ownTable(ctx)
		if err != nil {
			return err
		}
		if err := fence(ctx); err != nil {
			return err
		}
		if _, levels := ddl.Fields(t.Definition); stored != nil && !slices.EqualFunc(columnsOf(stored, tableLevels), levels, sameType) {
			// The table was built anew with other partition levels, which no alteration can change.
			const deleteData = false
			if _, err := s.call(ctx, "drop_table", s.database, s.name, deleteData); err != nil {
				return err
			}
			stored = nil
		}
		isComplete = true
		if stored == nil {
			return s.create(ctx)
		}
		if parameters := textMap(stored, tableParameters); parameters[idProperty] == t.ID {
			s.Table, isComplete = t.after(step, declaredIn(parameters[columnsProperty]))
		}
		if !isComplete && step == Keep {
			return nil
		}
		return s.update(ctx, stored)
	})
	return isComplete, err
}

func (s *session) create(ctx context.Context) error {
	columns, levels := ddl.Fields(s.Definition)
	return s.createExternal(ctx, parquetStorage(columns, s.Location), levels, s.properties())
}

func (s *session) createExternal(ctx context.Context, storage record, levels []ddl.Field, parameters map[string]string) error {
	// Looking first spares a user who may create tables from needing the right to create databases.
	const noSuchObject, alreadyExists = 1, 1
	_, err := s.call(ctx, "get_database", s.database)
	if isException(err, noSuchObject) {
		const name, parameters, owner, ownerType, user = 1, 4, 6, 7, int32(1)
		_, err = s.call(ctx, "create_database", record{name: s.database, parameters: mapOf(nil), owner: s.user, ownerType: user})
	}
	if err != nil && !isException(err, alreadyExists) {
		return err
	}
	parameters["EXTERNAL"] = "TRUE"
	_, err = s.call(ctx, "create_table_with_environment_context", record{
		tableName: s.name, tableDatabase: s.database, tableOwner: s.user, tableType: externalTable,
		tableStorage: storage, tableLevels: columnList(levels), tableParameters: mapOf(parameters),
	}, noStatistics())
	return err
}

// update alters what differs. The partitions get their columns from Publish.
func (s *session) update(ctx context.Context, stored record) error {
	storage, parameters := get[record](stored, tableStorage), textMap(stored, tableParameters)
	columns, _ := ddl.Fields(s.Definition)
	before, had := maps.Clone(parameters), columnsOf(storage, storageColumns)
	maps.Copy(parameters, s.properties())
	isMoved := !s.isAt(get[string](storage, storageLocation))
	if !isMoved && maps.Equal(parameters, before) && slices.Equal(had, columns) {
		return nil
	}
	if isMoved && len(s.Definition.Partitions) > 0 {
		storage[storageLocation] = ddl.HadoopLocation(s.Location)
	}
	if err := dropShifted(storage, columns, func() error { return s.alter(ctx, stored) }); err != nil {
		return err
	}
	// Spark prefers its own copy of the columns.
	maps.DeleteFunc(parameters, func(key, _ string) bool { return strings.HasPrefix(key, "spark.sql.sources.schema") })
	storage[storageColumns], stored[tableParameters] = columnList(columns), mapOf(parameters)
	return s.alter(ctx, stored)
}

// dropShifted prepares a table for other columns. Hive compares their types by position, so those that shift are dropped first.
func dropShifted(storage record, columns []ddl.Field, alter func() error) error {
	had, shared := columnsOf(storage, storageColumns), 0
	for shared < min(len(had), len(columns)) && strings.EqualFold(had[shared].Type, columns[shared].Type) {
		shared++
	}
	if shared == min(len(had), len(columns)) {
		return nil
	}
	storage[storageColumns] = columnList(had[:shared])
	return alter()
}

func (s *session) alter(ctx context.Context, stored record) error {
	stored[tableParameters] = withoutStatistics(textMap(stored, tableParameters))
	_, err := s.call(ctx, "alter_table_with_environment_context", s.database, s.name, stored, noStatistics())
	return err
}
