package checkpoint

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
)

// listEvery is how many sweeps pass between listings, which find what a crash or a superseded writer has left.
const listEvery = 64

// Pin gives the head, whose files stay until release is called.
func (s *Shard) Pin() (head *Manifest, release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	head = s.Head()
	s.pinned[head]++
	return head, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.pinned[head]--
		if s.pinned[head] == 0 {
			delete(s.pinned, head)
		}
	}
}

// Sweep removes the shard's files that neither the head nor a pinned manifest names. It must not run beside a flush.
// While a commit is in doubt it removes nothing, as that may name them.
func (s *Shard) Sweep(ctx context.Context) error {
	if s.isInDoubt() || s.Head().IsFormat1 {
		return nil
	}
	s.forgetHistory(ctx)
	var err error
	if s.sweeps%listEvery == 0 {
		err = s.list(ctx)
	}
	if err == nil {
		s.sweeps++
	}
	for _, name := range s.unnamed() {
		failed := s.Store.Remove(ctx, name)
		err = errors.Join(err, failed)
		if failed == nil {
			s.mu.Lock()
			delete(s.existing, name)
			s.mu.Unlock()
		}
	}
	return errors.Join(err, s.sweepFormat1Archive(ctx))
}

func (s *Shard) list(ctx context.Context) error {
	for _, folder := range []string{rowFolder, rejectFolder, outboxFolder, format1RowFolder, format1OutboxFolder} {
		names, err := s.Store.List(ctx, InShard(s.Number, folder))
		if err != nil {
			return err
		}
		s.mu.Lock()
		for _, name := range names {
			if s.Owns(name) {
				s.existing[InShard(s.Number, folder, name)] = true
			}
		}
		s.mu.Unlock()
	}
	return nil
}

func (s *Shard) unnamed() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	named := map[string]bool{}
	for _, m := range append(slices.Collect(maps.Keys(s.pinned)), s.Head()) {
		maps.Copy(named, m.FileNames())
	}
	return slices.DeleteFunc(slices.Collect(maps.Keys(s.existing)), func(name string) bool { return named[path.Base(name)] })
}

// FileNames gives the set of the files that one shard's manifest names.
func (m *Manifest) FileNames() map[string]bool {
	names := map[string]bool{}
	for _, p := range m.Partitions {
		for i := range p.Groups {
			names[p.Groups[i].Base.Name] = true
		}
	}
	for _, d := range m.Deltas {
		for _, file := range d.Files {
			names[file.Name] = true
		}
	}
	for _, file := range m.Rejects {
		names[file.File] = true
	}
	for _, file := range m.Outbox {
		names[file.File] = true
	}
	delete(names, "") // of the groups without a base
	return names
}
