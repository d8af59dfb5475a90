package timeline

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/table"
)

// Source is a table that rows are looked up in. Fetch may be called concurrently.
type Source interface {
	// Fetch gives what is stored under a stored key.
	Fetch(ctx context.Context, key []byte) (table.Stored, error)
	// Postings reads a range of an index, over all shards.
	Postings(context.Context, table.IndexRange) ([][]byte, error)
}

// LookUp gives a key's timeline, which is valid until the next call, or nil.
func (k *Tracker) LookUp(ctx context.Context, source Source, pasted table.PastedKey) (*Timeline, error) {
	for _, key := range pasted {
		stored, err := source.Fetch(ctx, key)
		if err != nil {
			return nil, err
		}
		if row, err := k.Track(key, stored); row != nil || err != nil {
			return row, err
		}
	}
	return nil, nil
}

// The rows in a page.
const (
	PageRowsDefault = 50
	PageRowsMax     = 1000
)

// pageBytesMax ends a page of very large rows early.
const pageBytesMax = 4 << 20

// Query asks for a page of the rows that have an indexed value.
type Query struct {
	Name string
	// Values are what the text that was given may stand for, the most literal first. The first that is in the index is meant.
	Values []string
	// Before is the last posting of the page before.
	Before []byte
	Limit  int
}

// ParseQuery checks what someone asked for. The cursor is empty for the first page.
func ParseQuery(t *table.Table, name, text, cursor string, limit int) (q Query, err error) {
	index, err := t.IndexNamed(name)
	if err != nil {
		return q, err
	}
	q = Query{Name: name, Limit: limit}
	q.Before, err = base64.RawURLEncoding.DecodeString(cursor)
	switch {
	case err != nil || cursor != "" && len(q.Before) <= table.PostingTimeBytes:
		return q, errors.New("the cursor is not the `next` of a page")
	case limit < 1 || limit > PageRowsMax:
		return q, fmt.Errorf("the limit must be from 1 to %d", PageRowsMax)
	}
	q.Values, err = t.ParseIndexed(&index, text)
	return q, err
}

// Found is a page of rows, newest first. Each is a Timeline. Next is the cursor of the next page, and nil on the last.
type Found struct {
	Rows []json.RawMessage `json:"rows"`
	Next *string           `json:"next"`
}

// AppendJSON gives what encoding/json does, without its cost.
func (f *Found) AppendJSON(b []byte) []byte {
	b = appendJSONList(append(b, `{"rows":`...), f.Rows, func(row *json.RawMessage, b []byte) []byte { return append(b, *row...) })
	if f.Next == nil {
		return append(b, `,"next":null}`...)
	}
	return append(appendJSONString(append(b, `,"next":`...), *f.Next), '}')
}

// Find answers a query.
func (k *Tracker) Find(ctx context.Context, source Source, q Query) (*Found, error) {
	found := &Found{Rows: []json.RawMessage{}}
	var encoded, last []byte
	size := 0
	err := k.eachFound(ctx, source, q, func(posting []byte, row *Timeline) bool {
		if len(found.Rows) == q.Limit || size > pageBytesMax {
			found.Next = new(base64.RawURLEncoding.EncodeToString(last))
			return false
		}
		encoded, last = row.AppendJSON(encoded[:0]), posting
		found.Rows, size = append(found.Rows, bytes.Clone(encoded)), size+len(encoded)
		return true
	})
	return found, err
}

// FindKeys gives the stored keys of all rows that have a query's value, whatever its limit.
func (k *Tracker) FindKeys(ctx context.Context, source Source, q Query) (keys [][]byte, err error) {
	err = k.eachFound(ctx, source, q, func(posting []byte, _ *Timeline) bool {
		keys = append(keys, posting[table.PostingTimeBytes:])
		return true
	})
	return keys, err
}

// eachFound calls each with the rows that have a query's value, newest first, until it returns false. Pending and archived
// rows are among them. The query's limit says only how many are asked for at a time. A row is valid only during its call.
func (k *Tracker) eachFound(ctx context.Context, source Source, q Query, each func(posting []byte, row *Timeline) bool) error {
	index, err := k.table.IndexNamed(q.Name)
	if err != nil {
		return err
	}
	text, err := meantValue(ctx, source, &index, q.Values)
	if err != nil {
		return err
	}
	// One more than a page tells whether there is a next.
	wanted := table.IndexRange{Term: index.Term([]byte(text)), Before: q.Before, Limit: q.Limit + 1}
	for {
		postings, err := source.Postings(ctx, wanted)
		if err != nil {
			return err
		}
		for some := range slices.Chunk(postings, fetchesAtOnce) {
			stored, err := fetchAll(ctx, source, some)
			if err != nil {
				return err
			}
			for i, posting := range some {
				key := posting[table.PostingTimeBytes:]
				row, err := k.merge(key, stored[i])
				if err != nil {
					return err
				}
				// The row may have changed since the last flush, or its value may only have the same hash.
				if row != nil && k.indexer.Has(row, &index, text) && !each(posting, k.show(key, stored[i], row)) {
					return nil
				}
			}
		}
		if len(postings) < wanted.Limit {
			return nil
		}
		wanted.Before, wanted.Limit = postings[len(postings)-1], PageRowsMax
	}
}

// meantValue does not go by a cursor, so that every page is of the same value.
func meantValue(ctx context.Context, source Source, index *table.Index, texts []string) (string, error) {
	for _, text := range texts[:len(texts)-1] {
		postings, err := source.Postings(ctx, table.IndexRange{Term: index.Term([]byte(text)), Limit: 1})
		if err != nil || len(postings) > 0 {
			return text, err
		}
	}
	return texts[len(texts)-1], nil
}

// fetchesAtOnce lets the waits for a remote store, or for other instances, overlap.
const fetchesAtOnce = 16

func fetchAll(ctx context.Context, source Source, postings [][]byte) ([]table.Stored, error) {
	stored := make([]table.Stored, len(postings))
	var fetches errgroup.Group
	for i, posting := range postings {
		fetches.Go(func() (err error) {
			stored[i], err = source.Fetch(ctx, posting[table.PostingTimeBytes:])
			return err
		})
	}
	return stored, cmp.Or(fetches.Wait(), ctx.Err())
}
