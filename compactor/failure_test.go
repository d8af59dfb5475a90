package compactor

import (
	"context"
	"errors"
	"testing"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/internal/storage"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

var errUnreadable = errors.New("unreadable")

type unreadableStore struct{ *countingStore }

func (unreadableStore) Open(context.Context, string) (storage.File, error) { return nil, errUnreadable }

type countingDrafter struct{ started, discarded int }

func (d *countingDrafter) NewDraft(table.Area, string, int64) sink.Draft { d.started++; return d }
func (d *countingDrafter) Append([]value.Value)                          {}
func (d *countingDrafter) Finish(_ context.Context, keep bool) {
	if !keep {
		d.discarded++
	}
}

func TestAFailedFoldDiscardsItsDraft(t *testing.T) {
	r := newRig(t, 1000)
	r.add(0, 0, firstDay)
	r.flush(firstDay + value.Day)
	for id := range int64(100) {
		r.add(id+1, 0, firstDay)
	}
	r.c.Checkpoint.Reader = checkpoint.NewReader(unreadableStore{r.store}, r.table)
	var drafts countingDrafter
	if _, err := r.c.Flush(t.Context(), Request{Drafter: &drafts}); !errors.Is(err, errUnreadable) || drafts != (countingDrafter{1, 1}) {
		t.Errorf("the flush gave %v, and left the drafts %+v", err, drafts)
	}
}

func TestNoWorkStartsAfterAFailure(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	work := func(context.Context, int) error { t.Error("an item was started"); return nil }
	if err := inParallel(ctx, []int{1, 2, 3}, func() func(context.Context, int) error { return work }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
