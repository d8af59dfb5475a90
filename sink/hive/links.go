package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink/hive/folders"
	"github.com/accrue-stream/accrue/sink/hive/versions"
	"github.com/accrue-stream/accrue/table"
)

// prepareLinks writes the files that plain folders lack, and gives the step that exchanges those folders.
// A partition that fails holds up no other.
func (u *update) prepareLinks(ctx context.Context, area table.Area) (func(context.Context) error, error) {
	store, partitions := u.hive.Store(area), differing(area, u.head, u.from)
	var mu sync.Mutex
	var failures error
	drafted := map[*checkpoint.Partition][]string{}
	err := storage.Each(ctx, partitions, func(ctx context.Context, p *checkpoint.Partition) error {
		missingFiles, err := u.missingFiles(ctx, p)
		if err == nil {
			err = u.provide(ctx, missingFiles, func(n missingFile) string { return u.own(draftFolder, n.Edition) })
		}
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			failures = cmp.Or(failures, fmt.Errorf("%s: %w", u.hive.PartitionLocation(p), err))
			return nil
		}
		drafted[p] = []string{}
		for _, n := range missingFiles {
			drafted[p] = append(drafted[p], n.Edition)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) error {
		// The lock keeps a later writer out, so a file of a later epoch is from before the checkpoint was restored.
		tree := &folders.Tree{
			Root: u.hive.Location(area), Drafts: store.Path(u.own(draftFolder)), Stage: u.stageDir, Owns: u.shard.IsOfTable, Now: u.hive.Now(),
		}
		return errors.Join(u.exchange(ctx, area, tree, drafted), tree.Expire(u.hive.Settings.Grace))
	}, failures
}

func (u *update) exchange(ctx context.Context, area table.Area, tree *folders.Tree, drafted map[*checkpoint.Partition][]string) (failure error) {
	gone, err := u.goneFolders(ctx, area, tree)
	if err != nil {
		return err
	}
	var exchanged []*checkpoint.Partition
	for p, drafts := range drafted {
		if err := tree.Set(p.Folder, u.hive.version(p).Files, drafts); err != nil {
			failure = cmp.Or(failure, err)
		} else {
			exchanged = append(exchanged, p)
		}
	}
	for _, folder := range gone {
		failure = cmp.Or(failure, tree.Set(folder, nil, nil))
	}
	failure = errors.Join(failure, tree.Sync(), storage.Each(ctx, exchanged, u.addToInventory))
	if failure != nil || u.from != nil {
		return failure
	}
	// Versions from when the table had a catalog get no grace, as readers of the folders would see their rows twice.
	found, err := u.foundVersions(ctx, area)
	if err != nil {
		return err
	}
	return u.tree(area).Remove(ctx, slices.DeleteFunc(found, func(folder string) bool { return !versions.IsVersion(folder) }))
}

// goneFolders gives the folders that readers may see, and whose partitions the head does not have.
func (u *update) goneFolders(ctx context.Context, area table.Area, tree *folders.Tree) (gone []string, err error) {
	for _, p := range differing(area, u.from, u.head) {
		gone = append(gone, p.Folder)
	}
	if u.from == nil {
		// The table may have had a catalog. A folder that was retired then is current again, so its grace must not go on running.
		journal, err := u.journal(ctx, area, true)
		if err != nil {
			return nil, err
		}
		journal.Keep(nil)
		if err := journal.Save(ctx); err != nil {
			return nil, err
		}
		if gone, err = tree.Partitions(len(u.hive.Table.Partitions)); err != nil {
			return nil, err
		}
	}
	held := map[string]bool{}
	for _, p := range differing(area, u.head, u.from) {
		held[p.Folder] = true
	}
	return slices.DeleteFunc(gone, func(folder string) bool { return held[folder] || !u.owns(folder) }), nil
}
