package files

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// The folder of a table that keeps versions also holds files of rows that have since changed or gone.

var (
	versionFolder = regexp.MustCompile(`^v-[0-9a-f]{16}$`) // as sink/hive/versions names them
	acidFolder    = regexp.MustCompile(`^(base_\d{7,}|delete_delta_\d+_\d+)`)
)

// checkPlainFolder refuses a folder whose entries show it to be such a table, or a partition of one.
func checkPlainFolder(folder string, names []string) error {
	var kind string
	versions := 0
	for _, name := range names {
		switch {
		case name == "_delta_log":
			kind = "a Delta"
		case name == ".hoodie", strings.HasPrefix(name, ".hoodie_partition_metadata"):
			kind = "a Hudi"
		case name == "metadata" && holdsIcebergMetadata(Join(folder, name)):
			kind = "an Iceberg"
		case name == "snapshot" && slices.Contains(names, "manifest") && slices.Contains(names, "schema"):
			kind = "a Paimon"
		case acidFolder.MatchString(name) && len(slices.DeleteFunc(slices.Clone(names), Hidden)) > 1:
			kind = "a transactional Hive"
		case versionFolder.MatchString(name):
			versions++
		}
	}
	if versions > 1 {
		kind = "an accrue"
	}
	if kind == "" {
		return nil
	}
	return fmt.Errorf("%s is the folder of %s table, which also keeps old versions of its rows; "+
		"export the current rows with the engine that reads it, as in CREATE TABLE copy STORED AS PARQUET AS SELECT * FROM t, and give that folder",
		folder, kind)
}

func holdsIcebergMetadata(folder string) bool {
	names, _ := Names(folder) // a file of that name holds nothing, and a folder that cannot be listed fails later
	return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, ".metadata.json") || name == "version-hint.text" })
}

// CheckParents refuses a partition, the data folder or a Parquet file of a table that keeps versions, as a shell's
// pattern gives them. List cannot tell that from below. A parent that cannot be listed is taken for a plain one.
func CheckParents(paths ...string) error {
	checked := map[string]bool{}
	for _, path := range paths {
		path, err := Absolute(path)
		for err == nil {
			parent, name := filepath.Split(strings.TrimSuffix(path, "/"))
			mayBeInside := name == "data" || strings.Contains(name, "=") || strings.HasSuffix(name, ".parquet")
			if !mayBeInside || checked[parent] || strings.HasSuffix(parent, "://") {
				break
			}
			names, _ := Names(parent)
			path, checked[parent] = parent, true
			err = checkPlainFolder(parent, names)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
