package backfill

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/table"
)

// Repair asks for rows to be erased or corrected, or for rejects to be deleted. It is a backfill whose input is made
// from the rows as they stand, and all of it is checked before any shard commits.
type Repair struct {
	Erase   []GivenKey
	Correct []Corrections
	// DeleteRejects are places, as `accrue rejects list` gives them.
	DeleteRejects []string
	// AllowMissing lets a key be erased that the table has nothing of.
	AllowMissing bool
	DryRun       bool
}

// GivenKey is a key that the user gave, in its stored form.
type GivenKey struct {
	Key []byte
	// Line is "FILE:LINE: " for a key from a file, to start its errors with.
	Line string
}

// Repaired lists what a repair touched or, in a dry run, would touch.
type Repaired struct {
	Rows []RepairedRow `json:"rows"`
	// Rejects are the places of the deleted rejects.
	Rejects []string `json:"rejects"`
}

// RepairedRow is one key's part in a repair.
type RepairedRow struct {
	Key string `json:"key"`
	// Was is where the row was: a partition's folder, an area, or "absent". Now is set if it moves.
	Was     string   `json:"was_in"`
	Now     string   `json:"now_in,omitempty"`
	Changes []Change `json:"changes,omitempty"`
}

// Absent is the RepairedRow.Was of a key that had no row.
const Absent = "absent"

// repairer checks a repair against the stored rows, and builds the batch that makes it.
type repairer struct {
	*job
	*Repair
	done     Repaired
	batch    intake.Batch
	problems []string
}

func (j *job) repair(ctx context.Context) (summary Summary, err error) {
	r := &repairer{job: j, Repair: j.request.Repair, done: Repaired{Rows: []RepairedRow{}, Rejects: []string{}}}
	j.loadRequest.IsRepair, j.loadRequest.DeletedRejects = true, slices.Compact(slices.Sorted(slices.Values(r.DeleteRejects)))
	if _, err := j.begin(ctx); err != nil {
		return summary, err
	}
	for _, plan := range []func(context.Context) error{r.planErasures, r.planCorrections, r.planDeletions} {
		if err := plan(ctx); err != nil {
			return summary, err
		}
	}
	if len(r.problems) > 0 {
		return summary, r.refusal()
	}
	summary.Repaired, summary.HeldBack = &r.done, r.DryRun
	if summary.HeldBack {
		return summary, nil
	}
	if err := j.applier()(&r.batch); err != nil {
		return summary, err
	}
	if summary.Outcome, err = j.commit(ctx); err != nil {
		return summary, err
	}
	return summary, j.publish(ctx)
}

func (r *repairer) complainf(about GivenKey, format string, args ...any) {
	r.problems = append(r.problems, about.Line+fmt.Sprintf(format, args...))
}

func (r *repairer) refusal() error {
	const shownMax = 10
	lines := r.problems[:min(len(r.problems), shownMax)]
	if more := len(r.problems) - shownMax; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	advice := ""
	if len(r.Erase) > 0 {
		advice = "; to erase a key without a row, so that no event can give it one, add --allow-missing"
	}
	return engine.Refuse("%s\nNothing was changed%s", strings.Join(lines, "\n"), advice)
}

// eachRow fetches and merges the keys' rows. It calls each with a key's index, its row or nil, and the merger that holds the row.
func (r *repairer) eachRow(ctx context.Context, keys [][]byte, dimensions table.Dimensions, each func(i int, row *table.Merged, merger *table.Merger) error) error {
	const askedAtOnce = 4096
	t, byShard := r.table.Table, make([][]int, len(r.loads))
	for i, key := range keys {
		byShard[t.ShardOf(key)] = append(byShard[t.ShardOf(key)], i)
	}
	merger := t.NewMerger(table.Moment{})
	for shard, indexes := range byShard {
		for some := range slices.Chunk(indexes, askedAtOnce) {
			var asked [][]byte
			for _, i := range some {
				asked = append(asked, keys[i])
			}
			rows, err := r.loads[shard].Rows(ctx, asked)
			for n := 0; n < len(rows) && err == nil; n++ {
				var row *table.Merged
				merger.SetMoment(table.Moment{Clock: rows[n].Clock, Since: rows[n].Clock, Dimensions: dimensions})
				if len(rows[n].State) > 0 {
					row, err = merger.Merge(asked[n], rows[n].State, nil)
				}
				if err == nil {
					err = each(some[n], row, merger)
				}
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func placeOf(row *table.Merged) string {
	if row == nil {
		return Absent
	}
	return checkpoint.PlaceText(row.Area, string(row.Folder))
}

// planErasures adds an erasure for each key. That includes keys erased before, as an earlier try may have reached only some shards.
func (r *repairer) planErasures(ctx context.Context) error {
	if len(r.Erase) == 0 {
		return nil
	}
	t, indexes := r.table.Table, map[string]int{}
	var named []GivenKey
	var keys [][]byte
	for _, n := range r.Erase {
		if _, isRepeated := indexes[string(n.Key)]; !isRepeated {
			indexes[string(n.Key)] = len(keys)
			named, keys = append(named, n), append(keys, n.Key)
		}
	}
	hasReject := make([]bool, len(keys))
	err := r.listRejects(ctx, func(reject *intake.Reject) (goes bool) {
		for _, key := range reject.RowKeys(t) {
			if i, isErased := indexes[string(key)]; isErased {
				hasReject[i], goes = true, true
			}
		}
		return goes
	})
	if err != nil {
		return err
	}
	r.done.Rows = make([]RepairedRow, len(keys))
	return r.eachRow(ctx, keys, nil, func(i int, row *table.Merged, _ *table.Merger) error {
		if row == nil && !hasReject[i] && !r.AllowMissing {
			r.complainf(named[i], "%s has no row with the key %q", t.Name, t.KeyText(keys[i]))
		}
		r.done.Rows[i] = RepairedRow{Key: t.KeyText(keys[i]), Was: placeOf(row)}
		r.batch.Updates.AddEncoded(keys[i], table.AppendErasure(nil))
		return nil
	})
}

func (r *repairer) planDeletions(ctx context.Context) error {
	places := r.loadRequest.DeletedRejects
	if len(places) == 0 {
		return nil
	}
	isFound := make([]bool, len(places))
	err := r.listRejects(ctx, func(reject *intake.Reject) bool {
		i, goes := slices.BinarySearch(places, reject.Place())
		if goes {
			isFound[i] = true
		}
		return goes
	})
	for i, place := range places {
		if !isFound[i] {
			r.complainf(GivenKey{}, "no reject is from %q; give its place as `accrue rejects list` shows it", place)
		}
	}
	return err
}

// listRejects lists, in r.done, the committed rejects for which goes returns true.
func (r *repairer) listRejects(ctx context.Context, goes func(*intake.Reject) bool) (err error) {
	r.done.Rejects, err = checkpoint.OnHead(ctx, r.table.Checkpoint.Refresh, func(head *checkpoint.Manifest) ([]string, error) {
		places := []string{}
		err := r.table.ReadRejects(ctx, head.Rejects, func(reject *intake.Reject) error {
			if goes(reject) {
				places = append(places, reject.Place())
			}
			return nil
		})
		return places, err
	})
	return err
}
