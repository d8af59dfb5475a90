package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/accrue-stream/accrue/internal/storage"
)

// locations are the table's and, if it has one, its archive's.
func (t *Table) locations() []string {
	return slices.DeleteFunc([]string{t.Settings.Sink.Location, t.Settings.Sink.ArchiveLocation}, func(l string) bool { return l == "" })
}

// checkFolders writes nothing, so it can tell only that a remote location is readable.
func (t *Table) checkFolders(ctx context.Context) error {
	for _, location := range append(t.locations(), t.Settings.StateDir) {
		if !storage.IsRemote(location) {
			if err := storage.Local(location).CheckWritable(); err != nil {
				return err
			}
			continue
		}
		store, err := t.options.OpenStore(ctx, location)
		if err == nil {
			_, err = store.List(ctx, "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// probeStores refuses a remote store on which a claim would not keep other writers out.
func (t *Table) probeStores(ctx context.Context) error {
	for _, location := range t.locations() {
		if !storage.IsRemote(location) {
			continue
		}
		store, err := t.options.OpenStore(ctx, location)
		if err == nil {
			err = storage.Probe(ctx, store)
		}
		if errors.Is(err, storage.ErrOverwrites) {
			return Refusal{err}
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) refuseChange(cause error) error {
	var first string
	var commands []string
	for _, location := range t.locations() {
		move := fmt.Sprintf("mv %s %s", ShellQuote(location), ShellQuote(location+".old"))
		switch {
		case !storage.IsRemote(location):
			commands = append(commands, move)
		case strings.HasPrefix(location, "hdfs:"):
			commands = append(commands, "hdfs dfs -"+move)
		default: // S3 can move a folder only by copying it
			first += fmt.Sprintf("  in the definition, replace %s with an empty folder, and then\n", location)
		}
	}
	load, from := "accrue backfill"+t.options.ConfigFlag, "its topics (add the paths of any history files)"
	if t.Settings.Kafka == nil {
		load, from = load+" PATH...", "its files"
	}
	return Refuse("%w\nNothing was changed. Undo the edit, or build the table anew from %s:\n%s  %s", cause, from, first, strings.Join(append(commands, load), " && "))
}
