package metastore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/accrue-stream/accrue/sink/ddl"
	"github.com/accrue-stream/accrue/table"
)

// partitionsPerCall keeps each call well within its timeout.
const partitionsPerCall = 100

// Publish implements Catalog.
func (m *Thrift) Publish(ctx context.Context, t Table, change Change, fence Fence) error {
	return m.withSession(ctx, t, func(s *session) error {
		stored, err := s.ownTable(ctx)
		if err != nil {
			return err
		} else if stored == nil {
			return errors.New("it has been dropped; the next flush creates it again")
		}
		if len(t.Definition.Partitions) == 0 {
			return s.setTableLocation(ctx, stored, change.Locations[""], fence)
		}
		for folders := range slices.Chunk(slices.Sorted(maps.Keys(change.Locations)), partitionsPerCall) {
			if err := s.setPartitionLocations(ctx, folders, change.Locations, fence); err != nil {
				return err
			}
		}
		return s.dropPartitions(ctx, change, fence)
	})
}

func (s *session) setTableLocation(ctx context.Context, stored record, location string, fence Fence) error {
	storage := get[record](stored, tableStorage)
	if isLocatedAt(storage, location) {
		return nil
	}
	if err := fence(ctx); err != nil {
		return err
	}
	storage[storageLocation] = ddl.HadoopLocation(location)
	return s.alter(ctx, stored)
}

func isLocatedAt(storage record, location string) bool {
	return isSame(get[string](storage, storageLocation), location)
}

// partitions gives the stored partition for each of some folders, or nil. Hive names a partition as its folder is named.
func (s *session) partitions(ctx context.Context, folders []string) ([]record, error) {
	reply, err := s.call(ctx, "get_partitions_by_names", s.database, s.name, listOf(folders))
	byValues := map[string]record{}
	for _, p := range itemsOf[record](reply, 0) {
		byValues[fmt.Sprintf("%q", itemsOf[string](p, partitionValues))] = p
	}
	partitions := make([]record, len(folders))
	for i, folder := range folders {
		partitions[i] = byValues[fmt.Sprintf("%q", table.PartitionValues(folder))]
	}
	return partitions, err
}

func (s *session) setPartitionLocations(ctx context.Context, folders []string, locations map[string]string, fence Fence) error {
	stored, err := s.partitions(ctx, folders)
	if err != nil {
		return err
	}
	columns, _ := ddl.Fields(s.Definition)
	var added, altered []record
	for i, p := range stored {
		location, storage := locations[folders[i]], get[record](p, partitionStorage)
		switch {
		case storage == nil:
			added = append(added, record{
				partitionValues: listOf(table.PartitionValues(folders[i])), partitionDatabase: s.database, partitionTable: s.name,
				partitionStorage: parquetStorage(columns, location), partitionParameters: mapOf(nil),
			})
		case !isLocatedAt(storage, location) || !slices.EqualFunc(columnsOf(storage, storageColumns), columns, sameType):
			storage[storageLocation], storage[storageColumns] = ddl.HadoopLocation(location), columnList(columns)
			p[partitionParameters] = withoutStatistics(textMap(p, partitionParameters))
			altered = append(altered, p)
		}
	}
	if len(added) > 0 {
		// One that someone else has just added is at the wrong place, so that must fail, and be altered next time.
		const ifNotExists, needResult = 4, 5
		request := record{1: s.database, 2: s.name, 3: listOf(added), ifNotExists: false, needResult: false}
		if err := s.fenced(ctx, fence, "add_partitions_req", request); err != nil {
			return err
		}
	}
	if len(altered) > 0 {
		return s.fenced(ctx, fence, "alter_partitions_with_environment_context", s.database, s.name, listOf(altered), noStatistics())
	}
	return nil
}

func (s *session) fenced(ctx context.Context, fence Fence, method string, arguments ...any) error {
	err := fence(ctx)
	if err == nil {
		_, err = s.call(ctx, method, arguments...)
	}
	return err
}

// others gives the names of the stored partitions that have no location here.
func (s *session) others(ctx context.Context, locations map[string]string) ([]string, error) {
	const all = int16(-1)
	reply, err := s.call(ctx, "get_partition_names", s.database, s.name, all)
	return slices.DeleteFunc(itemsOf[string](reply, 0), func(name string) bool { return locations[name] != "" || !s.owns(name) }), err
}

func (s *session) dropPartitions(ctx context.Context, change Change, fence Fence) (err error) {
	dropped := change.Dropped
	if change.IsExhaustive {
		if dropped, err = s.others(ctx, change.Locations); err != nil {
			return err
		}
	}
	for names := range slices.Chunk(dropped, partitionsPerCall) {
		const deleteData, ifExists, needResult = 4, 5, 8
		request := record{1: s.database, 2: s.name, 3: record{1: listOf(names)}, deleteData: false, ifExists: true, needResult: false}
		if err := s.fenced(ctx, fence, "drop_partitions_req", request); err != nil {
			return err
		}
	}
	return nil
}

// Differences implements Catalog.
func (m *Thrift) Differences(ctx context.Context, t Table, locations map[string]string) (differences []string, err error) {
	err = m.withSession(ctx, t, func(s *session) (err error) { differences, err = s.differences(ctx, locations); return err })
	return differences, err
}

func (s *session) differences(ctx context.Context, locations map[string]string) (differences []string, err error) {
	stored, err := s.ownTable(ctx)
	if err != nil {
		return nil, err
	}
	columns, _ := ddl.Fields(s.Definition)
	compare := func(what string, storage record, location string) {
		switch {
		case storage == nil:
			differences = append(differences, lacks(what))
		case location != "" && !isLocatedAt(storage, location):
			differences = append(differences, misplaced(what, get[string](storage, storageLocation), location))
		case !slices.EqualFunc(columnsOf(storage, storageColumns), columns, sameType):
			differences = append(differences, fmt.Sprintf("the metastore has other columns for %s than the definition has", what))
		}
	}
	compare("the table "+s.Name, get[record](stored, tableStorage), locations[""])
	if stored == nil || len(s.Definition.Partitions) == 0 {
		return differences, nil
	}
	for folders := range slices.Chunk(slices.Sorted(maps.Keys(locations)), partitionsPerCall) {
		partitions, err := s.partitions(ctx, folders)
		if err != nil {
			return nil, err
		}
		for i, p := range partitions {
			compare(s.partition(folders[i]), get[record](p, partitionStorage), locations[folders[i]])
		}
	}
	others, err := s.others(ctx, locations)
	for _, name := range others {
		differences = append(differences, extra(s.partition(name)))
	}
	return differences, err
}
