package dimension

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/consumer/files"
	"github.com/accrue-stream/accrue/table/value"
)

const (
	datePlaceholder = "{date}"
	// abandonedAfter is the age at which a job's staging folder is taken for the remains of a failed one.
	abandonedAfter = time.Hour
	// listingsAtOnce keeps years of snapshots on a remote store from holding up each flush.
	listingsAtOnce = 16
)

// snapshotFiles is the files of one snapshot, or of a dimension that has no snapshots.
type snapshotFiles struct {
	path  string
	day   int64
	files []files.File
}

// listing is a dimension's snapshots as they were at one time.
type listing struct {
	ready []snapshotFiles // oldest first
	// unready says, by path, why other snapshots cannot be read yet.
	unready map[string]error
}

func list(pattern string, now time.Time) (listing, error) {
	candidates, err := expand(pattern)
	if err != nil {
		return listing{}, err
	}
	found := listing{unready: map[string]error{}}
	reason := fmt.Errorf("nothing matches %s, where %s is a day such as 2026-06-11", pattern, datePlaceholder)
	contents, errs := make([]files.Listing, len(candidates)), make([]error, len(candidates))
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(listingsAtOnce)
	for i := 0; i < len(candidates) && failed.Err() == nil; i++ {
		group.Go(func() error {
			if contents[i], errs[i] = files.List(candidates[i].path); errors.Is(errs[i], fs.ErrNotExist) {
				return nil
			}
			return errs[i]
		})
	}
	if err := group.Wait(); err != nil {
		return listing{}, err
	}
	for i, s := range candidates {
		content, err := contents[i], errs[i]
		if err != nil {
			reason = err
			continue
		}
		if err := checkReady(s.path, content, now); err != nil {
			found.unready[s.path], reason = err, err
			continue
		}
		s.files = content.Files
		found.ready = append(found.ready, s)
	}
	if len(found.ready) == 0 {
		return listing{}, reason
	}
	return found, nil
}

// expand lists the paths that a pattern may stand for, oldest first.
func expand(pattern string) ([]snapshotFiles, error) {
	before, after, daily := strings.Cut(pattern, datePlaceholder)
	if !daily {
		return []snapshotFiles{{path: pattern}}, nil
	}
	folder, prefix := filepath.Split(before)
	suffix, _, _ := strings.Cut(after, string(filepath.Separator))
	names, err := files.Names(cmp.Or(folder, "."))
	var candidates []snapshotFiles
	for _, name := range names {
		date := strings.TrimPrefix(name, prefix)
		date = date[:min(len(date), len(time.DateOnly))]
		if day, err := time.Parse(time.DateOnly, date); err == nil && name == prefix+date+strings.ReplaceAll(suffix, datePlaceholder, date) {
			candidates = append(candidates, snapshotFiles{path: strings.ReplaceAll(pattern, datePlaceholder, date), day: day.UnixMicro() / value.Day})
		}
	}
	return candidates, err
}

func checkReady(path string, content files.Listing, now time.Time) error {
	for _, hidden := range content.Hidden {
		if isStaging(filepath.Base(hidden)) {
			if entry, err := files.Stat(hidden); err != nil || now.Sub(entry.Modified) < abandonedAfter {
				return fmt.Errorf("%s is being written; if no job is writing it, remove %s", path, hidden)
			}
		}
	}
	for _, file := range content.Files {
		if strings.HasSuffix(file.Path, "._COPYING_") {
			return fmt.Errorf("%s is being copied", file.Path)
		}
	}
	if !slices.ContainsFunc(content.Files, func(f files.File) bool { return f.Size > 0 }) {
		return fmt.Errorf("%s is empty; it may be being written", path)
	}
	return nil
}

// isStaging knows where Hadoop, Hive, Spark, Impala and Flink write before they commit.
func isStaging(name string) bool {
	return name == "_temporary" || strings.HasPrefix(name, "_tmp") || strings.Contains(name, "staging") || strings.Contains(name, ".inprogress")
}

func (s snapshotFiles) equal(other snapshotFiles) bool {
	return s.path == other.path && slices.EqualFunc(s.files, other.files, func(a, b files.File) bool { return a.Entry == b.Entry })
}

// checkUnchanged gives errChanged if the files are no longer as they were listed.
func (s snapshotFiles) checkUnchanged() error {
	content, err := files.List(s.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err != nil || !s.equal(snapshotFiles{path: s.path, files: content.Files}) {
		return fmt.Errorf("%s: %w", s.path, errChanged)
	}
	return nil
}

func (l listing) equal(other listing) bool {
	return slices.EqualFunc(l.ready, other.ready, snapshotFiles.equal)
}

func atRest(file files.File, now time.Time) bool { return now.Sub(file.Modified) >= stillFor }

func (l listing) atRest(now time.Time) bool {
	for _, s := range l.ready {
		if slices.ContainsFunc(s.files, func(f files.File) bool { return !atRest(f, now) }) {
			return false
		}
	}
	return true
}

func (l listing) lacksFilesOf(earlier listing) bool {
	present := map[string]bool{}
	for _, s := range l.ready {
		for _, file := range s.files {
			present[file.Path] = true
		}
	}
	return slices.ContainsFunc(earlier.ready, func(s snapshotFiles) bool {
		return slices.ContainsFunc(s.files, func(f files.File) bool { return !present[f.Path] })
	})
}
