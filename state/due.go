package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/accrue-stream/accrue/internal/runs"
)

// Two indexes find the rows that change with no event: one by deadline, and one of those that wait for a dimension.
// A moved deadline's old key stays: checking the row when it comes due is cheaper than deleting the key.

// instantBytes is the length of a deadline in a key of its index.
const instantBytes = 8

func deadlineKey(at int64) []byte {
	return binary.BigEndian.AppendUint64([]byte{deadlineSpace}, uint64(at))
}

// sortAtOnce bounds the keys that are sorted in memory when the clock jumps.
const sortAtOnce = 1 << 16

// Due gives sorted runs of the keys that had a deadline after since and up to clock.
func (s *Store) Due(spool *runs.Spool, since, clock int64) (due []*runs.Run, err error) {
	var keys [][]byte
	emit := func() error {
		slices.SortFunc(keys, runs.Compare)
		run := spool.NewRun()
		for _, key := range slices.CompactFunc(keys, bytes.Equal) {
			if err := run.Add(key, nil); err != nil {
				return err
			}
		}
		due, keys = append(due, run), keys[:0]
		return run.Seal()
	}
	err = s.scan(deadlineKey(since+1), deadlineKey(max(since, clock)+1), func(key, _ []byte) error {
		s.hasSpentDeadlines = true
		keys = append(keys, bytes.Clone(key[1+instantBytes:]))
		if len(keys) == sortAtOnce {
			return emit()
		}
		return nil
	})
	if err == nil && len(keys) > 0 {
		err = emit()
	}
	return due, err
}

// Resolved gives a sorted run of the keys for which a look-up that had found nothing would now find a value.
func (s *Store) Resolved(spool *runs.Spool, resolves func(missing []byte) bool) (*runs.Run, error) {
	run := spool.NewRun()
	err := s.scan([]byte{missingSpace}, []byte{missingSpace + 1}, func(key, missing []byte) error {
		if resolves(missing) {
			return run.Add(key[1:], nil)
		}
		return nil
	})
	return run, errors.Join(err, run.Seal())
}

func (s *Store) scan(from, to []byte, each func(key, value []byte) error) error {
	iter, err := s.db.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: to})
	if err != nil {
		return s.explain(err)
	}
	for found := iter.First(); found && err == nil; found = iter.Next() {
		var value []byte
		if value, err = iter.ValueAndErr(); err == nil {
			err = each(iter.Key(), value)
		}
	}
	return s.explain(errors.Join(err, iter.Close()))
}
