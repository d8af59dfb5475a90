package metastore

import (
	"regexp"
	"slices"
	"strings"
)

// listing is a partition in the output of SHOW PARTITIONS.
type listing struct {
	folder string
	// padded says that the folder is a cell of a drawn table, so that any of its last spaces may be padding.
	padded bool
}

// listed finds the partitions in the output of SHOW PARTITIONS. Hive escapes quotes in a value, but neither spaces nor bars.
func (t Table) listed(printed string) (listings []listing) {
	var levels []string
	for i := range t.Definition.Partitions {
		levels = append(levels, regexp.QuoteMeta(t.Definition.Partitions[i].Name)+`=[^/"']+`)
	}
	isFolder := regexp.MustCompile(`^` + strings.Join(levels, "/") + `$`)
	for line := range strings.Lines(printed) {
		line = strings.TrimRight(line, "\r\n\t")
		l := listing{folder: strings.TrimLeft(line, " ")}
		l.padded = l.folder != line
		if cell, drawn := strings.CutPrefix(l.folder, "|"); drawn {
			l = listing{strings.TrimLeft(strings.TrimSuffix(strings.TrimRight(cell, " "), "|"), " "), true}
		}
		l.folder = strings.Trim(l.folder, `"'`)
		if l.folder != "" && isFolder.MatchString(l.folder) && t.owns(l.bare()) {
			listings = append(listings, l)
		}
	}
	return listings
}

// bare is the folder without what may be padding.
func (l listing) bare() string {
	if l.padded {
		return strings.TrimRight(l.folder, " ")
	}
	return l.folder
}

// foldersOf names the listed partitions. Trailing spaces of a padded one are ambiguous, so it is matched to an expected
// folder that differs only in those. Each expected folder is matched at most once.
func foldersOf(listings []listing, expected map[string]string) (folders []string) {
	alike := map[string][]string{}
	for folder := range expected {
		bare := strings.TrimRight(folder, " ")
		alike[bare] = append(alike[bare], folder)
	}
	for _, l := range listings {
		folder := l.bare()
		if candidates := alike[folder]; l.padded && len(candidates) > 0 {
			slices.Sort(candidates)
			if strings.HasPrefix(l.folder, candidates[0]) {
				folder, alike[folder] = candidates[0], candidates[1:]
			}
		}
		folders = append(folders, folder)
	}
	return folders
}
