package iceberg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/sink/iceberg/catalog"
	"github.com/accrue-stream/accrue/sink/parquet"
)

const republished = "the next flush or backfill publishes it again"

// Differences implements sink.Publisher. Beside a running writer, a difference may be a publication under way.
func (p *Publisher) Differences(ctx context.Context, head *checkpoint.Manifest, published uint64) (differences []string, err error) {
	for _, w := range p.writers {
		found, err := w.differences(ctx, head, published)
		if errors.Is(err, sink.ErrRefused) {
			found, err = append(found, err.Error()), nil
		}
		slices.Sort(found)
		differences = append(differences, found...)
		if err != nil {
			return differences, err
		}
	}
	return differences, nil
}

func (w *writer) differences(ctx context.Context, head *checkpoint.Manifest, published uint64) (differences []string, err error) {
	v, err := w.load(ctx, head.TableID)
	if v != nil {
		err = w.readList(ctx, v)
	}
	switch {
	case err != nil || v == nil && published == 0:
		return nil, err
	case v == nil:
		return []string{fmt.Sprintf("the Iceberg table %s is missing; %s", w.name(), republished)}, nil
	}
	if foreign := w.checkForeignWrites(v); foreign != nil {
		return []string{foreign.Error()}, nil
	} else if !v.isCurrent() {
		return []string{fmt.Sprintf("the Iceberg table %s was rewritten, rolled back, moved or damaged; %s", w.name(), republished)}, nil
	}
	if w.folder != nil {
		if isHinted, err := w.folder.IsHinted(ctx, v.Version); err != nil {
			return nil, err
		} else if !isHinted {
			differences = append(differences, w.store.Path(catalog.HintFile)+" does not name the newest metadata")
		}
	}
	p, err := w.readPart(ctx, v, w.shard.Number)
	if err != nil {
		return nil, err
	}
	if published >= head.Sequence && !v.isDeclared() {
		differences = append(differences, fmt.Sprintf("the Iceberg table %s has other columns, comments or partitions than the definition", w.name()))
	}
	damaged, err := w.damagedFiles(ctx, p)
	return slices.Concat(differences, w.compareGroups(p, head, published), damaged), err
}

func (w *writer) compareGroups(p *part, head *checkpoint.Manifest, published uint64) (differences []string) {
	held := map[uint64]bool{}
	for _, g := range w.groupsOf(head) {
		held[g.ID] = true
		switch found := p.group(g.ID); {
		case g.Partition.Revision > published:
		case found == nil:
			differences = append(differences, fmt.Sprintf("the Iceberg table %s lacks %s; %s", w.name(), g, republished))
		case found.Edition != g.Edition || found.rows() != g.Rows:
			differences = append(differences, fmt.Sprintf("the Iceberg table %s has other rows than the checkpoint in %s", w.name(), g))
		}
	}
	for g := range p.groups {
		if !held[g.ID] && published >= head.Sequence {
			differences = append(differences, fmt.Sprintf("the Iceberg table %s has %d rows in %q that the checkpoint does not", w.name(), g.rows(), g.Folder))
		}
	}
	return differences
}

// damagedFiles reads every file that readers are given.
func (w *writer) damagedFiles(ctx context.Context, p *part) (differences []string, err error) {
	var names []string
	for g := range p.groups {
		names = append(names, g.parquetNames()...)
	}
	var mu sync.Mutex
	err = storage.Each(ctx, names, func(ctx context.Context, name string) error {
		if err := w.shared.writing.Acquire(ctx, 1); err != nil {
			return err
		}
		defer w.shared.writing.Release(1)
		err := w.read(ctx, parquetFile(w.shard.Number, name), func(content []byte) error { return parquet.Check(name, content) })
		if !errors.Is(err, errLost) {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		differences = append(differences, fmt.Sprintf("%v; if it is there, delete it, and %s", err, republished))
		return nil
	})
	return differences, err
}
