package engine

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// Row is a row as a repair finds it, with its unflushed changes merged in. State is empty if there is none.
type Row struct {
	State []byte
	Clock int64
}

// fetchesMax bounds the reads of finished rows that are under way at once.
const fetchesMax = 16

func (l *load) Rows(ctx context.Context, keys [][]byte) ([]Row, error) {
	s := l.shard
	if s.compactor == nil {
		if err := s.recoverState(ctx); err != nil {
			return nil, err
		}
	}
	rows := make([]Row, len(keys))
	fetches, ctx := errgroup.WithContext(ctx)
	fetches.SetLimit(fetchesMax)
	for i, key := range keys {
		fetches.Go(func() error {
			stored, err := s.Fetch(ctx, key)
			if err == nil {
				stored, err = s.table.Table.MergeChanges(key, stored)
			}
			rows[i] = Row{stored.State, stored.Moment.Clock}
			return err
		})
	}
	return rows, fetches.Wait()
}
