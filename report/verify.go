package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/table"
)

// Verdict is what a check of the whole table found. Files and Bytes are readers'. Each problem names its place.
type Verdict struct {
	OK       bool       `json:"ok"`
	AsOf     *time.Time `json:"as_of"`
	Files    int64      `json:"files"`
	Rows     int64      `json:"rows"`
	Bytes    int64      `json:"bytes"`
	Problems []string   `json:"problems"`
}

// Add takes in the verdict on another shard.
func (v *Verdict) Add(other *Verdict) {
	v.OK, v.Problems = v.OK && other.OK, append(v.Problems, other.Problems...)
	v.Files, v.Rows, v.Bytes = v.Files+other.Files, v.Rows+other.Rows, v.Bytes+other.Bytes
	if v.AsOf != nil && (other.AsOf == nil || other.AsOf.Before(*v.AsOf)) {
		v.AsOf = other.AsOf
	}
}

// Verifier checks one shard of a table, which a writer may be flushing meanwhile.
type Verifier struct {
	Checkpoint *checkpoint.Reader
	Shard      int
	// Head reads the newest manifest, and TableOf gives the table that its rows were merged with.
	Head    func(context.Context) (*checkpoint.Manifest, error)
	TableOf func(*checkpoint.Manifest) (*table.Table, error)

	Publisher   sink.Publisher
	Publication func(context.Context, *checkpoint.Manifest) (sink.Publication, error)
	ScratchDir  string
	// Settle is how long a writer is given to publish a flush that is due.
	Settle time.Duration
}

// Verify reads every file. An error means that there is no verdict.
func (v Verifier) Verify(ctx context.Context) (*Verdict, error) {
	const tries = 50
	keys := newKeySet(v.ScratchDir)
	defer keys.close()
	head, err := v.Head(ctx)
	for try := 1; err == nil; try++ {
		var t *table.Table
		if t, err = v.TableOf(head); err != nil {
			break
		}
		problems, missing := v.checkFiles(ctx, t, head, keys)
		newer := head
		if missing {
			newer, err = v.Head(ctx)
		}
		switch {
		case err != nil:
		// What a flush has removed is no problem. The groups that passed, and have not changed, are not read again.
		case slices.ContainsFunc(problems, func(p problem) bool { return p.isOutdated(head, newer) }):
			head = newer
			if try == tries {
				err = fmt.Errorf("%d times in a row, a flush replaced files before they could be read; try again when it is less busy", tries)
			}
		default:
			return v.conclude(ctx, t, head, keys, problems)
		}
	}
	return nil, err
}

// problem is what is wrong with a file or a group.
type problem struct {
	place string
	cause error
}

// isOutdated reports whether the problem is a missing file that one manifest names and a newer one does not.
func (p problem) isOutdated(head, newer *checkpoint.Manifest) bool {
	if !errors.Is(p.cause, fs.ErrNotExist) {
		return false
	}
	kept := newer.FileNames()
	for name := range head.FileNames() {
		if !kept[name] && strings.Contains(p.cause.Error(), name) {
			return true
		}
	}
	return false
}

func (v Verifier) checkFiles(ctx context.Context, t *table.Table, head *checkpoint.Manifest, keys *keySet) (problems []problem, missing bool) {
	for _, f := range slices.Backward(head.Rejects) {
		err := v.Checkpoint.ReadRejects(ctx, []checkpoint.RejectFile{f}, func(*intake.Reject) error { return nil })
		problems = append(problems, problem{"rejects", err})
	}
	// The newest partitions go first, as a flush is likeliest to replace their files.
	groups := slices.DeleteFunc(checkpoint.GroupsOf(head.Sorted()...), keys.has)
	slices.Reverse(groups)
	found := make([]problem, len(groups))
	var checks errgroup.Group
	checks.SetLimit(scansAtOnce())
	for i, g := range groups {
		checks.Go(func() error {
			if ctx.Err() == nil {
				found[i] = problem{g.String(), v.checkGroup(ctx, t, head, g, keys)}
			}
			return nil
		})
	}
	_ = checks.Wait() // found has the errors
	problems = slices.DeleteFunc(append(problems, found...), func(p problem) bool { return p.cause == nil })
	return problems, slices.ContainsFunc(problems, func(p problem) bool { return errors.Is(p.cause, fs.ErrNotExist) })
}

func (v Verifier) conclude(ctx context.Context, t *table.Table, head *checkpoint.Manifest, keys *keySet, problems []problem) (*Verdict, error) {
	totals := head.Totals()
	verdict := &Verdict{AsOf: t.LocalTime(head.Clock), Files: totals.Files, Rows: totals.AllRows(), Problems: []string{}}
	for _, p := range problems {
		verdict.Problems = append(verdict.Problems, fmt.Sprintf("%s: %v", p.place, p.cause))
	}
	shared, err := keys.shared(checkpoint.GroupsOf(head.Sorted()...))
	if err != nil {
		return nil, err
	}
	for _, s := range shared {
		verdict.Problems = append(verdict.Problems, fmt.Sprintf("%s and %s both have a row for %d keys, such as %q", s.files[0], s.files[1], s.keys, t.KeyText(s.example)))
	}
	sizes, _ := v.Publisher.Sizes(ctx) // checkPublished reports the same failure
	for _, size := range sizes {
		verdict.Bytes, verdict.Files = verdict.Bytes+size.Bytes, verdict.Files+int64(size.MoreFiles)
	}
	differences, err := v.checkPublished(ctx)
	verdict.Problems = append(verdict.Problems, differences...)
	slices.Sort(verdict.Problems)
	verdict.OK = len(verdict.Problems) == 0
	return verdict, cmp.Or(ctx.Err(), err)
}

// checkPublished looks up to three times, and gives the differences that persist. One caused by a publication under way does not.
func (v Verifier) checkPublished(ctx context.Context) (lasting []string, err error) {
	for look, pause := range []time.Duration{0, v.Settle / 8, v.Settle * 7 / 8} {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
		found, err := v.differences(ctx)
		if err != nil {
			found = append(found, "cannot check what readers see: "+err.Error())
		}
		slices.Sort(found)
		if look == 0 {
			lasting = found
		}
		lasting = slices.DeleteFunc(slices.Clone(lasting), func(difference string) bool {
			_, again := slices.BinarySearch(found, difference)
			return !again
		})
		if len(lasting) == 0 {
			break
		}
	}
	return lasting, nil
}

// differences compares readers' files with the head, or with an earlier flush while the head's publication is not yet due.
func (v Verifier) differences(ctx context.Context) ([]string, error) {
	head, err := v.Head(ctx)
	if err != nil {
		return nil, err
	}
	published, err := v.Publication(ctx, head)
	if err != nil {
		return nil, err
	}
	if published.NextDue.IsZero() {
		published.Sequence = head.Sequence
	}
	return v.Publisher.Differences(ctx, head, published.Sequence)
}
