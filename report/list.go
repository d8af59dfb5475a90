package report

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"slices"
	"sort"

	"golang.org/x/sync/errgroup"
)

// firstItemsKept is how much of each file's part of a list is cached. Deeper pages read the file again.
const firstItemsKept = 2048

// item is one entry of a list. Its order is its sort key: a rank, such as a time, and then a tie-breaker.
// A cursor is the order of a page's last item, so it means the same whatever files the items are in.
type item struct{ order, body []byte }

const rankBytes = 8

func appendRank(dst []byte, rank int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(rank)^1<<63)
}

func rankOf(order []byte) int64 { return int64(binary.BigEndian.Uint64(order) ^ 1<<63) }

func sortItems(items []item) {
	slices.SortFunc(items, func(a, b item) int { return bytes.Compare(a.order, b.order) })
}

// excerpt is some neighbouring items of a list, and how many come before them.
type excerpt struct {
	items  []item
	before int
}

// following gives the first n of the sorted items that come after a cursor.
func following(items []item, cursor []byte, n int) excerpt {
	before := sort.Search(len(items), func(i int) bool { return bytes.Compare(items[i].order, cursor) > 0 })
	return excerpt{items[before:min(before+n, len(items))], before}
}

// source is one file's part of a list.
type source struct {
	name      string
	leastRank int64
	read      func(context.Context) ([]item, error) // sorted
}

// page gives a page of the list that the sources make together, and the cursor of the next.
// It reads only the sources that may reach into the page.
func (r *Reader) page(ctx context.Context, sources []source, q PageQuery) (page excerpt, next *string, err error) {
	cursor, err := base64.RawURLEncoding.DecodeString(q.Cursor)
	if err != nil || q.Cursor != "" && len(cursor) <= rankBytes {
		return page, nil, BadQueryf("the cursor is not the `next` of a page")
	}
	wanted := q.Limit + 1 // one more tells whether there is a next page
	sort.Slice(sources, func(i, j int) bool { return sources[i].leastRank < sources[j].leastRank })
	for wave := range slices.Chunk(sources, scansAtOnce()) {
		if len(page.items) == wanted && bytes.Compare(appendRank(nil, wave[0].leastRank), page.items[wanted-1].order) > 0 {
			break
		}
		parts := make([]excerpt, len(wave))
		scans, ctx := errgroup.WithContext(ctx)
		for i := range wave {
			scans.Go(func() (err error) {
				parts[i], err = r.part(ctx, wave[i], cursor, wanted)
				return err
			})
		}
		if err := scans.Wait(); err != nil {
			return page, nil, err
		}
		for _, part := range parts {
			page.items, page.before = append(page.items, part.items...), page.before+part.before
		}
		sortItems(page.items)
		page.items = page.items[:min(wanted, len(page.items))]
	}
	if len(page.items) == wanted {
		page.items = page.items[:q.Limit]
		next = new(base64.RawURLEncoding.EncodeToString(page.items[q.Limit-1].order))
	}
	return page, next, nil
}

// part gives a source's first n items after a cursor.
func (r *Reader) part(ctx context.Context, s source, cursor []byte, n int) (excerpt, error) {
	// A source that ends before the cursor is not read. Its last item has its own small entry in the cache, which outlasts the large ones.
	last, known := r.cache.Get("last " + s.name).(excerpt)
	if known && bytes.Compare(last.items[0].order, cursor) <= 0 {
		return excerpt{before: last.before + 1}, nil
	}
	var all []item
	first, err := cached(ctx, r, s.name, s.name, func() (first []item, size int, err error) {
		all, err = s.read(ctx)
		if err != nil || len(all) == 0 {
			return nil, 0, err
		}
		last := all[len(all)-1].order
		r.cache.Put("last "+s.name, excerpt{[]item{{order: last}}, len(all) - 1}, len(last))
		first = slices.Clone(following(all, nil, firstItemsKept).items)
		for _, it := range first {
			size += len(it.order) + len(it.body) + 64
		}
		return first, size, nil
	})
	found := following(first, cursor, n)
	if err != nil || len(found.items) == n || len(first) < firstItemsKept {
		return found, err
	}
	if all == nil {
		err = r.scan(ctx, func() (err error) {
			all, err = s.read(ctx)
			return err
		})
	}
	return following(all, cursor, n), err
}
