package hive

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/table"
)

const successMarker = "_SUCCESS"

// markedFolders gives the folders that get a partition's _SUCCESS: its own, and its time level's, which may be the same.
func (p *Publisher) markedFolders(partition string) []string {
	return []string{partition, path.Join(strings.Split(partition, "/")[:p.hive.Table.TimePartition()+1]...)}
}

// doneFolders has an entry for each folder that can get a _SUCCESS. It is true if every shard has published all that Kafka
// held up to the end of the folder's period plus success_after. For this shard it goes by head, which may not be published yet.
func (p *Publisher) doneFolders(ctx context.Context, head *checkpoint.Manifest) (done map[string]bool, err error) {
	complete := head.CompleteFor(p.hive.TopicSet)
	if p.hive.Table.IsSharded() {
		byShard, err := p.hive.CompleteByShard(ctx)
		if err != nil {
			return nil, err
		}
		byShard[p.shard.Number] = complete
		complete = slices.Min(byShard)
	}
	done = map[string]bool{}
	for _, partition := range head.Partitions {
		if partition.Area == table.Live && partition.LastDay != 0 {
			for _, folder := range p.markedFolders(partition.Folder) {
				done[folder] = p.hive.Table.Zone.StartOfDay(partition.LastDay+1)+p.hive.Settings.SuccessAfter.Microseconds() <= complete
			}
		}
	}
	return done, nil
}

// unmark removes the markers that are no longer true, so that the folder of a partition which is gone can go too. It comes before readers are switched.
func (p *Publisher) unmark(ctx context.Context, head *checkpoint.Manifest) error {
	done, err := p.doneFolders(ctx, head)
	if err == nil && p.marked == nil && p.hive.Table.TimePartition() >= 0 {
		err = p.suspectMarkers(ctx, done)
	}
	if err != nil {
		return err
	}
	for folder := range p.marked {
		isDone, exists := done[folder]
		withoutShard, _ := p.hive.Table.SplitShard(folder)
		switch {
		case isDone:
		case !exists && withoutShard == folder && p.hive.Table.IsSharded():
			err = p.unmarkShared(ctx, folder)
		default:
			if err = p.hive.Main.Remove(ctx, path.Join(folder, successMarker)); err == nil {
				delete(p.marked, folder)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// suspectMarkers assumes, at a start, that every folder that should have no marker may have one from an earlier process.
func (p *Publisher) suspectMarkers(ctx context.Context, done map[string]bool) error {
	existing, err := p.ownFolders(ctx, table.Live)
	if err != nil {
		return err
	}
	p.marked = map[string]bool{}
	for _, partition := range existing {
		for _, folder := range p.markedFolders(partition) {
			if !done[folder] {
				p.marked[folder] = false
			}
		}
	}
	return nil
}

// unmarkShared removes the marker of a period's folder, which all shards share, once no shard has a folder in it.
func (p *Publisher) unmarkShared(ctx context.Context, folder string) error {
	names, err := p.hive.Main.List(ctx, folder)
	if err != nil || slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, "=") }) {
		return err
	}
	if err = errors.Join(p.hive.Main.Remove(ctx, path.Join(folder, successMarker)), p.hive.Main.RemoveFolder(ctx, folder)); err == nil {
		delete(p.marked, folder)
	}
	return err
}

// markDone tells downstream jobs which partitions are complete. It comes after readers have the manifest, so that no marker is early.
func (p *Publisher) markDone(ctx context.Context, published *checkpoint.Manifest) error {
	done, err := p.doneFolders(ctx, published)
	maps.DeleteFunc(done, func(folder string, isDone bool) bool { return !isDone || p.marked[folder] })
	if err != nil || len(done) == 0 {
		return err
	}
	// Check the hold last. A backfill takes it before any shard commits, so if doneFolders saw part of one, the hold shows here.
	if isHeld, err := p.hive.IsHeld(ctx); isHeld || err != nil {
		return err
	}
	err = storage.Each(ctx, slices.Collect(maps.Keys(done)), func(ctx context.Context, folder string) error {
		return sink.Touch(ctx, p.hive.Main, path.Join(folder, successMarker))
	})
	if err != nil {
		return fmt.Errorf("cannot mark a partition as done: %w", err)
	}
	maps.Copy(p.marked, done)
	return nil
}
