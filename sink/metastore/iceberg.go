package metastore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/accrue-stream/accrue/sink/ddl"
)

// Iceberg is an Iceberg table as a metastore holds it. Engines go by its parameters, and the rest is for show.
type Iceberg struct {
	Name, Location string
	Columns        []ddl.Field
	Parameters     map[string]string
}

// ErrChanged says that another writer's Swap came first.
var ErrChanged = errors.New("the table has changed in the metastore")

// Parameters gives a table's parameters, or nil if there is no such table.
func (m *Thrift) Parameters(ctx context.Context, name string) (parameters map[string]string, err error) {
	err = m.withSession(ctx, Table{Name: name}, func(s *session) error {
		stored, err := s.storedTable(ctx)
		if stored != nil {
			parameters = textMap(stored, tableParameters)
		}
		return err
	})
	return parameters, err
}

// Swap stores a table if one of its parameters still has the expected value. If that is empty, it creates the table.
func (m *Thrift) Swap(ctx context.Context, t Iceberg, key, expected string) error {
	return m.withSession(ctx, Table{Name: t.Name}, func(s *session) error {
		stored, err := s.storedTable(ctx)
		switch {
		case err != nil:
			return err
		case textMap(stored, tableParameters)[key] != expected, stored != nil && expected == "":
			return ErrChanged
		case stored == nil:
			return s.createIceberg(ctx, t)
		case !m.checksSwaps:
			if err := s.probeSwap(ctx, stored, key); err != nil {
				return err
			}
			m.checksSwaps = true
		}
		storage := get[record](stored, tableStorage)
		if err := dropShifted(storage, t.Columns, func() error { return s.alterIf(ctx, stored, key, expected) }); err != nil {
			return err
		}
		storage[storageColumns], storage[storageLocation] = columnList(t.Columns), ddl.HadoopLocation(t.Location)
		stored[tableParameters] = withoutStatistics(t.Parameters)
		return s.alterIf(ctx, stored, key, expected)
	})
}

func (s *session) createIceberg(ctx context.Context, t Iceberg) error {
	// These are the classes that Iceberg's own catalog names, which a metastore without its jars can load.
	storage := parquetStorage(t.Columns, t.Location)
	storage[storageInput], storage[storageOutput] = "org.apache.hadoop.mapred.FileInputFormat", "org.apache.hadoop.mapred.FileOutputFormat"
	get[record](storage, storageSerde)[serdeClass] = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"
	parameters := maps.Clone(t.Parameters)
	parameters["external.table.purge"] = "false"
	const alreadyExists = 1
	err := s.createExternal(ctx, storage, nil, parameters)
	if isException(err, alreadyExists) {
		return ErrChanged
	}
	return err
}

// probeSwap stores a table as it is, on a false condition. An older metastore ignores conditions, and would lose commits.
func (s *session) probeSwap(ctx context.Context, stored record, key string) error {
	switch err := s.alterIf(ctx, stored, key, "none"); {
	case errors.Is(err, ErrChanged):
		return nil
	case err != nil:
		return err
	}
	return fmt.Errorf("the metastore does not refuse a stale Iceberg commit, as those of Hive 2.3.10 and 4 do, so %w but the empty table %s; "+
		"upgrade it, or use sink.catalog or no catalog", ErrRefused, s.Name)
}

func (s *session) alterIf(ctx context.Context, stored record, key, expected string) error {
	environment := textMap(noStatistics(), 1)
	environment["expected_parameter_key"], environment["expected_parameter_value"] = key, expected
	_, err := s.call(ctx, "alter_table_with_environment_context", s.database, s.name, stored, record{1: mapOf(environment)})
	if refusal, ok := errors.AsType[exception](err); ok && strings.Contains(refusal.message, "The table has been modified") {
		return ErrChanged
	}
	return err
}
