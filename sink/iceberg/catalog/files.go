package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/sink/ddl"
	"github.com/accrue-stream/accrue/sink/iceberg/metadata"
)

// pointer is what a catalog knows of a table whose JSON its writers store.
type pointer struct {
	// file is the address of the current JSON. It is empty without a table.
	file string
	// parameters are all that a metastore or Glue has of the table.
	parameters map[string]string
	// glueVersion changes whenever Glue's table does.
	glueVersion string
}

// The parameters by which every engine knows an Iceberg table in a metastore or in Glue.
const (
	typeParameter     = "table_type"
	locationParameter = "metadata_location"
	previousParameter = "previous_metadata_location"
)

// registry is a catalog that stores only the address of the table's JSON: a Hive metastore or Glue.
type registry interface {
	// get gives nil parameters if there is no such table.
	get(ctx context.Context) (pointer, error)
	// swap gives ErrConflict unless the table is still as old has it.
	swap(ctx context.Context, old pointer, parameters map[string]string, t *metadata.Table) error
}

// registered is a Catalog that stores each version's JSON under a new name, and then points a registry at it.
type registered struct {
	registry
	jsonFiles
	name string
}

func (r registered) Load(ctx context.Context) (*Version, error) {
	_, v, err := r.load(ctx)
	return v, err
}

func (r registered) load(ctx context.Context) (pointer, *Version, error) {
	p, err := r.get(ctx)
	if err != nil || p.parameters == nil {
		return p, nil, err
	}
	p.file = p.parameters[locationParameter]
	if !strings.EqualFold(p.parameters[typeParameter], "iceberg") || p.file == "" {
		return p, nil, fmt.Errorf("the catalog already has a table %s, which is not an Iceberg table, so %w; give this table another name, or rename that one", r.name, sink.ErrRefused)
	}
	t, err := r.read(ctx, p.file)
	switch {
	case err != nil && p.parameters[IDProperty] == "":
		return p, nil, fmt.Errorf("the catalog already has a table %s, which accrue did not create, so %w; give this table another name", r.name, sink.ErrRefused)
	case errors.Is(err, fs.ErrNotExist):
		return p, nil, nil // its location was emptied, restored or moved
	case err != nil:
		return p, nil, err
	}
	return p, &Version{t, p}, nil
}

func (r registered) Create(ctx context.Context, draft metadata.Draft, nowMillis int64) error {
	old, existing, err := r.load(ctx)
	if err != nil {
		return err
	} else if existing != nil {
		return ErrConflict
	}
	return r.replace(ctx, old, metadata.New(draft, nowMillis))
}

func (r registered) Commit(ctx context.Context, base *Version, change metadata.Change) error {
	return r.replace(ctx, base.pointer, base.Apply(change, base.pointer.file))
}

func (r registered) replace(ctx context.Context, old pointer, t *metadata.Table) error {
	number := numberOf(old.file) + 1
	name := path.Join(MetadataFolder, fmt.Sprintf("%05d-%s.metadata.json", number, uuid.NewString()))
	content, err := t.Encode()
	if err == nil {
		err = r.store.Replace(ctx, name, content)
	}
	if err != nil {
		return err
	}
	parameters := map[string]string{}
	maps.Copy(parameters, old.parameters)
	parameters[typeParameter], parameters[IDProperty] = "ICEBERG", t.Properties[IDProperty]
	parameters[locationParameter], parameters[previousParameter] = ddl.WithScheme(r.store.Path(name)), old.file
	if old.file == "" {
		delete(parameters, previousParameter)
	}
	switch err = r.swap(ctx, old, parameters, t); {
	case err == nil:
		r.prune(ctx, number)
	case errors.Is(err, ErrConflict):
		_ = r.store.Remove(ctx, name) // else prune does, in time
	}
	return err
}

// hiveColumns gives a table's columns in Hive's types, which a metastore and Glue show to people and to some engines.
func hiveColumns(t *metadata.Table) (columns []ddl.Field) {
	for _, f := range t.Schema(t.CurrentSchemaID).Fields {
		typ := strings.ReplaceAll(fmt.Sprint(f.Type), " ", "")
		if typ == "long" {
			typ = "bigint"
		}
		columns = append(columns, ddl.Field{Name: f.Name, Type: typ, Comment: f.Doc})
	}
	return columns
}

// jsonFiles are the numbered versions of a table's JSON.
type jsonFiles struct {
	store storage.Store
	open  storage.Opener
}

var jsonName = regexp.MustCompile(`^(?:v(\d+)|(\d+)-[0-9a-f-]{36})(?:\.gz)?\.metadata\.json(\.draft-\w+)?$`)

// numberOf gives the version that a file is named for, or zero.
func numberOf(file string) int {
	match := jsonName.FindStringSubmatch(path.Base(file))
	if match == nil {
		return 0
	}
	number, _ := strconv.Atoi(match[1] + match[2])
	return number
}

// read takes any address, as a table of the same name may be elsewhere.
func (j jsonFiles) read(ctx context.Context, address string) (_ *metadata.Table, err error) {
	store, file := j.store, PathOf(address)
	name, isOwn := strings.CutPrefix(file, store.Path("")+"/")
	if !isOwn {
		name = path.Base(file)
		if store, err = j.open(ctx, strings.TrimSuffix(file, "/"+name)); err != nil {
			return nil, err
		}
	}
	content, err := storage.ReadAll(ctx, store, name)
	if err != nil {
		return nil, err
	}
	t, err := metadata.Parse(content)
	if err != nil {
		return nil, fmt.Errorf("cannot use the Iceberg metadata %s: %w; delete it, and the table is published anew", file, err)
	}
	return t, nil
}

// prune removes, now and then, the versions that the newest no longer names. The oldest go first, and a failure leaves the rest for later.
func (j jsonFiles) prune(ctx context.Context, newest int) {
	const every = 8
	if newest%every != 0 {
		return
	}
	names, _ := j.store.List(ctx, MetadataFolder)
	slices.SortFunc(names, func(a, b string) int { return numberOf(a) - numberOf(b) })
	for _, name := range names {
		isOld := jsonName.MatchString(name) && numberOf(name) < newest-metadata.VersionsKept
		if isOld && j.store.Remove(ctx, path.Join(MetadataFolder, name)) != nil {
			return
		}
	}
}
