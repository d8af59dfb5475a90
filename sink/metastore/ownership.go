package metastore

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/accrue-stream/accrue/sink/ddl"
	"github.com/accrue-stream/accrue/sink/versions"
)

const idProperty = "accrue.table.id"

// properties mark a table as accrue's, and keep Hive from deleting its files or adding partitions of its own.
func (t Table) properties() map[string]string {
	properties := map[string]string{idProperty: t.ID, "external.table.purge": "false", "discover.partitions": "false"}
	if t.Definition.Comment != "" {
		properties["comment"] = t.Definition.Comment
	}
	return properties
}

// found is what is known of the table that has the name.
type found struct {
	isExternal, hasAnyID, hasOurID, hasOurColumns bool
	location                                      string
}

// accept refuses a table unless it is this one, an earlier one that was built at the same location, or one declared by hand.
func (t Table) accept(f found) error {
	var why string
	switch {
	case !f.isExternal:
		why = "is not an external table"
	case f.hasOurID:
		return nil
	case !t.isAt(f.location):
		why = fmt.Sprintf("is at %s, not %s", f.location, ddl.HadoopLocation(t.Location))
	case f.hasAnyID || f.hasOurColumns:
		return nil
	default:
		why = "has other columns, or another format"
	}
	return fmt.Errorf("the metastore already has a table %s, which %s, so %w; give this table another name, or rename that one", t.Name, why, ErrRefused)
}

// isAt reports whether a table's location is this table's.
func (t Table) isAt(location string) bool {
	if len(t.Definition.Partitions) == 0 && versions.IsVersion(location) {
		location = strings.TrimSuffix(location, "/"+path.Base(location))
	}
	return isSame(location, t.Location)
}

var (
	hdfsDefaultPort = regexp.MustCompile(`^(hdfs://[^/]*):8020/`)
	hdfsHost        = regexp.MustCompile(`^hdfs://[^/]*`)
)

// isSame compares a location that Hadoop has respelled with one of ours.
func isSame(stored, ours string) bool {
	if strings.HasPrefix(ours, "hdfs:///") {
		stored = hdfsHost.ReplaceAllString(stored, "hdfs://")
	}
	return canonical(stored) == canonical(ours)
}

func canonical(location string) string {
	location = ddl.HadoopLocation(location)
	if rest, isLocal := strings.CutPrefix(location, "file:"); isLocal {
		return path.Clean(rest)
	}
	return strings.TrimRight(hdfsDefaultPort.ReplaceAllString(location, "$1/"), "/")
}
