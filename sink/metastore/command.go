package metastore

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/accrue-stream/accrue/sink/ddl"
	"github.com/accrue-stream/accrue/table"
)

const (
	// shapeProperty holds a digest of what was last declared, as the client's output cannot be compared with it.
	shapeProperty = "accrue.declared"
	// resendEvery is how long what was sent is trusted. A client takes seconds to start, and two statements for each partition.
	resendEvery = time.Hour
	// describeTimeout bounds how long a client that hangs can hold up a start.
	describeTimeout = 3 * time.Minute
	// partitionsPerRun keeps each run well within its timeout.
	partitionsPerRun = 200
)

// Command is a metastore that is reached by running HiveQL through the user's own client.
type Command struct {
	program
	// isStrict says that the client has been seen to fail when a statement does.
	isStrict bool
	tables   map[string]*sentState
}

// sentState is what the statements sent so far have made of a table.
type sentState struct {
	since time.Time
	// locations has an empty one for a partition that was dropped.
	locations map[string]string
	// listed are the partitions that the table had before.
	listed  []listing
	inDoubt bool
	// isComplete says that it has all its columns.
	isComplete bool
}

// NewCommand takes a program and its arguments. It runs nothing yet.
func NewCommand(argv []string) *Command {
	return &Command{program: program{argv: argv, timeout: 10 * time.Minute}, tables: map[string]*sentState{}}
}

func upkeep(t Table) ddl.Upkeep { return ddl.Upkeep{Table: t.Definition, Name: t.Name} }

const showDatabases = "SHOW DATABASES"

// Check implements Catalog.
func (c *Command) Check(ctx context.Context, t Table) error {
	_, err := c.describe(ctx, t)
	return err
}

// describe gives what the client prints of the table, or nothing if there is none. It refuses one that is not accrue's.
func (c *Command) describe(ctx context.Context, t Table) (string, error) {
	if err := checkSettable(t.Location); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, describeTimeout, fmt.Errorf("it had not described the table after %s", describeTimeout))
	defer cancel()
	if !c.isStrict {
		// With a client that hides failures, old versions would be deleted while they are still published.
		if _, err := c.run(ctx, &ddl.Script{Statements: []string{"DESCRIBE accrue_expects_this_to_fail", showDatabases}}); err == nil {
			return "", fmt.Errorf("sink.sql_command exits with 0 though a statement has failed, so %w; make it stop at the first error (for Beeline, add -f /dev/stdin)", ErrRefused)
		}
	}
	script := &ddl.Script{}
	upkeep(t).Describe(script)
	printed, err := c.run(ctx, script)
	if err != nil && ctx.Err() == nil {
		// Either there is no such table, or the client does not work.
		_, err = c.run(ctx, &ddl.Script{Statements: []string{showDatabases}})
		c.isStrict = c.isStrict || err == nil
		return "", err
	} else if err != nil {
		return "", err
	}
	c.isStrict = true
	return printed, t.accept(ctx, t.described(printed))
}

var (
	locationLine = regexp.MustCompile(`(?m)^[\s|"']*Location:?[ \t|"',]+(.*?)["']? *(?:\t|\||,["']?NULL|,["']*$|\r|$)`)
	word         = regexp.MustCompile(`[\w.]+`)
)

// described finds the marks of ownership in the output of DESCRIBE FORMATTED, however the client lays it out.
func (t Table) described(printed string) found {
	words := map[string]bool{}
	for _, w := range word.FindAllString(printed, -1) {
		words[w] = true
	}
	columns, levels := ddl.Fields(t.Definition)
	f := found{
		isExternal: words[externalTable], hasAnyID: words[idProperty], hasOurID: words[idProperty] && words[t.ID],
		hasOtherHome:  words[homeProperty] && !words[t.home()],
		hasOurColumns: words[parquetInput] && !slices.ContainsFunc(slices.Concat(columns, levels), func(c ddl.Field) bool { return !words[c.Name] }),
	}
	if match := locationLine.FindStringSubmatch(printed); match != nil {
		f.location = match[1]
	}
	return f
}

// Declare implements Catalog.
func (c *Command) Declare(ctx context.Context, t Table, step Step, fence Fence) (isComplete bool, err error) {
	known := c.tables[t.Name]
	isRecent := known != nil && time.Since(known.since) < resendEvery
	if isRecent && !known.inDoubt && known.isComplete {
		return true, nil
	}
	printed, err := c.describe(ctx, t)
	if err != nil {
		return false, err
	}
	wanted, isComplete := t, true
	if t.described(printed).hasOurID {
		wanted, isComplete = t.after(step, declaredIn(printed))
	}
	if !isComplete && step == Keep {
		return false, nil
	}
	isNew, err := c.bringTo(ctx, wanted, printed, fence)
	if err != nil {
		return false, err
	}
	script := &ddl.Script{}
	if len(t.Definition.Partitions) > 0 {
		upkeep(t).ShowPartitions(script)
	}
	if printed, err = c.fenced(ctx, fence, script); err != nil {
		return false, err
	}
	if !isRecent || isNew {
		known = &sentState{since: time.Now(), locations: map[string]string{}}
	}
	known.listed, known.inDoubt, known.isComplete = t.listed(printed), false, isComplete
	c.tables[t.Name] = known
	return isComplete, nil
}

// bringTo creates or alters the table that the client has described. It reports whether that has lost its partitions.
func (c *Command) bringTo(ctx context.Context, t Table, printed string, fence Fence) (isNew bool, err error) {
	properties, script := t.properties(), &ddl.Script{}
	columns, _ := ddl.Fields(t.Definition)
	properties[shapeProperty] = fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, properties, columns, t.Location)))
	isNew = printed == ""
	if isNew {
		upkeep(t).Create(script, t.Location, properties)
		if _, err := c.fenced(ctx, fence, script); err != nil {
			return false, err
		}
		// The statement also succeeds on a table that was there all along.
		if printed, err = c.describe(ctx, t); err != nil {
			return false, err
		} else if printed == "" {
			return false, fmt.Errorf("sink.sql_command created the table %s, and cannot describe it; see that it prints results, and that its user may read the table", t.Name)
		}
	}
	if strings.Contains(printed, properties[shapeProperty]) {
		return isNew, nil
	}
	err = c.redeclare(ctx, t, t.described(printed), properties, fence)
	if errors.Is(err, errFirstType) && !isNew {
		delete(c.tables, t.Name)
		upkeep(t).DropTable(script)
		if _, err = c.fenced(ctx, fence, script); err == nil {
			return c.bringTo(ctx, t, "", fence)
		}
	}
	return isNew, err
}

// errFirstType says that the first column needs a type that Hive will not change it to. No statement leaves a table with no column.
var errFirstType = errors.New("the table must be created anew")

func (c *Command) redeclare(ctx context.Context, t Table, f found, properties map[string]string, fence Fence) error {
	u, script := upkeep(t), &ddl.Script{}
	if len(t.Definition.Partitions) > 0 && !t.isAt(f.location) {
		u.SetLocation(script, t.Location)
	}
	u.Redeclare(script, properties)
	printed, err := c.fenced(ctx, fence, script)
	switch {
	case err == nil || !strings.Contains(printed, "types incompatible"):
	case f.hasOurID && t.narrowed != nil && t.narrowed.count == 0:
		err = fmt.Errorf("%w: %w", errFirstType, err)
	default:
		first := &ddl.Script{}
		u.KeepFirstColumn(first)
		_, err = c.fenced(ctx, fence, &ddl.Script{Statements: append(first.Statements, script.Statements...)})
	}
	return err
}

func (c *Command) fenced(ctx context.Context, fence Fence, script *ddl.Script) (string, error) {
	if err := fence(ctx); err != nil || len(script.Statements) == 0 {
		return "", err
	}
	return c.run(ctx, script)
}

// Publish implements Catalog.
func (c *Command) Publish(ctx context.Context, t Table, change Change, fence Fence) error {
	known, wanted := c.tables[t.Name], map[string]string{}
	if known == nil {
		return fmt.Errorf("%s has not been declared, so it is not known to be accrue's", t.Name)
	}
	for _, folder := range change.Dropped {
		wanted[folder] = ""
	}
	if change.IsExhaustive {
		for _, folder := range slices.Concat(foldersOf(known.listed, change.Locations), slices.Collect(maps.Keys(known.locations))) {
			wanted[folder] = ""
		}
	}
	maps.Copy(wanted, change.Locations)
	maps.DeleteFunc(wanted, func(folder, location string) bool { was, ok := known.locations[folder]; return ok && was == location })
	for folders := range slices.Chunk(slices.Sorted(maps.Keys(wanted)), partitionsPerRun) {
		script := &ddl.Script{}
		var partitions []ddl.Partition
		for _, folder := range folders {
			values := table.PartitionValues(folder)
			if wanted[folder] == "" {
				upkeep(t).Drop(script, values)
			} else {
				partitions = append(partitions, ddl.Partition{Values: values, Location: wanted[folder]})
			}
			delete(known.locations, folder) // a run that fails may have done any part
		}
		upkeep(t).SetLocations(script, partitions)
		if _, err := c.fenced(ctx, fence, script); err != nil {
			known.inDoubt = true
			return err
		}
		for _, folder := range folders {
			known.locations[folder] = wanted[folder]
		}
	}
	return nil
}

// Differences implements Catalog.
func (c *Command) Differences(ctx context.Context, t Table, locations map[string]string) (differences []string, err error) {
	printed, err := c.describe(ctx, t)
	switch {
	case err != nil:
		return nil, err
	case printed == "":
		return []string{lacks("the table " + t.Name)}, nil
	case len(t.Definition.Partitions) == 0:
		if at := t.described(printed).location; !isSame(at, locations[""]) {
			differences = append(differences, misplaced("the table "+t.Name, at, locations[""]))
		}
		return differences, nil
	}
	script := &ddl.Script{}
	upkeep(t).ShowPartitions(script)
	if printed, err = c.run(ctx, script); err != nil {
		return nil, err
	}
	missing := maps.Clone(locations)
	var present []string
	for _, folder := range foldersOf(t.listed(printed), locations) {
		delete(missing, folder)
		if locations[folder] == "" {
			differences = append(differences, extra(t.partition(folder)))
		} else {
			present = append(present, folder)
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(missing)) {
		differences = append(differences, lacks(t.partition(folder)))
	}
	for folders := range slices.Chunk(present, partitionsPerRun) {
		found, err := c.locate(ctx, t, folders)
		if err != nil {
			return differences, err
		}
		for i, folder := range folders {
			if !isSame(found[i], locations[folder]) {
				differences = append(differences, misplaced(t.partition(folder), found[i], locations[folder]))
			}
		}
	}
	return differences, nil
}

// locate gives the location of each of some partitions that exist.
func (c *Command) locate(ctx context.Context, t Table, folders []string) (locations []string, err error) {
	script := &ddl.Script{}
	upkeep(t).DescribePartitions(script, folders)
	printed, err := c.run(ctx, script)
	if err != nil {
		return nil, err
	}
	for _, match := range locationLine.FindAllStringSubmatch(printed, -1) {
		locations = append(locations, match[1])
	}
	// Spark gives the table's location after each partition's.
	each := len(locations) / len(folders)
	if each == 0 || len(locations)%len(folders) != 0 {
		return nil, fmt.Errorf("sink.sql_command described %d partitions of %s, and printed %d locations", len(folders), t.Name, len(locations))
	}
	for i := range folders {
		locations[i] = locations[i*each]
	}
	return locations[:len(folders)], nil
}
