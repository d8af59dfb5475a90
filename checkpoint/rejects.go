package checkpoint

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/internal/storage"
)

// A file of rejects is JSON Lines. One that is small and young is rewritten with the next rejects,
// so that a trickle makes a file a day and not a file a flush.
const (
	rejectFileBytesMax = 8 << 20
	rejectReopenBytes  = 1 << 20
	rejectReopenAge    = 24 * time.Hour
)

// RejectWriter adds rejected records to a list of files.
type RejectWriter struct {
	shard   *Shard
	files   []RejectFile
	filling RejectFile
	content []byte
	started bool
}

// NewRejectWriter starts from the files that are to be kept.
func (s *Shard) NewRejectWriter(kept []RejectFile) *RejectWriter {
	return &RejectWriter{shard: s, files: slices.Clone(kept)}
}

// Add takes the JSON of an intake.Reject.
func (r *RejectWriter) Add(ctx context.Context, reject []byte) error {
	var when struct{ At time.Time }
	if err := json.Unmarshal(reject, &when); err != nil {
		return err
	}
	if last := len(r.files) - 1; !r.started && last >= 0 && r.files[last].Bytes < rejectReopenBytes && when.At.Sub(r.files[last].Oldest) < rejectReopenAge {
		// A file that cannot be read stays listed, where `accrue rejects` reports it; it must not stop the table.
		if content, err := r.shard.readRejectFile(ctx, r.files[last]); err == nil {
			r.content, r.filling, r.files = content, r.files[last], r.files[:last]
		}
	}
	r.started = true
	r.content = append(append(r.content, reject...), '\n')
	r.filling.Records++
	if r.filling.Records == 1 || when.At.Before(r.filling.Oldest) {
		r.filling.Oldest = when.At
	}
	if when.At.After(r.filling.Newest) {
		r.filling.Newest = when.At
	}
	if len(r.content) < rejectFileBytesMax {
		return nil
	}
	return r.store(ctx)
}

func (r *RejectWriter) store(ctx context.Context) error {
	if len(r.content) == 0 {
		return nil
	}
	r.filling.File, r.filling.Bytes = r.shard.NewName(), int64(len(r.content))
	err := r.shard.create(ctx, rejectFolder, r.filling.File, r.content)
	r.files, r.filling, r.content = append(r.files, r.filling), RejectFile{}, r.content[:0]
	return err
}

// Finish gives the list for the next manifest.
func (r *RejectWriter) Finish(ctx context.Context) ([]RejectFile, error) {
	err := r.store(ctx)
	return r.files, err
}

func (r *Reader) readRejectFile(ctx context.Context, file RejectFile) ([]byte, error) {
	content, err := storage.ReadAll(ctx, r.Store, InShard(0, rejectFolder, file.File))
	if err == nil && int64(len(content)) != file.Bytes {
		err = fmt.Errorf("%s has %d bytes, and was written with %d", r.Store.Path(InShard(0, rejectFolder, file.File)), len(content), file.Bytes)
	}
	return content, err
}

// ReadRejects calls each with the records in some files, oldest first. The first shard has them all.
func (r *Reader) ReadRejects(ctx context.Context, files []RejectFile, each func(*intake.Reject) error) error {
	for _, file := range files {
		content, err := r.readRejectFile(ctx, file)
		if err != nil {
			return fmt.Errorf("cannot read rejected records: %w", err)
		}
		for line := range bytes.Lines(content) {
			var reject intake.Reject
			if err := json.Unmarshal(line, &reject); err != nil {
				return fmt.Errorf("%s is damaged: %w", r.Store.Path(InShard(0, rejectFolder, file.File)), err)
			}
			if err := each(&reject); err != nil {
				return err
			}
		}
	}
	return nil
}

// RejectsWithout writes again the files that have unwanted records, and gives the new list.
// It leaves out a line that is damaged too, as nothing can tell whose it is.
func (s *Shard) RejectsWithout(ctx context.Context, files []RejectFile, isUnwanted func(*intake.Reject) bool) (kept []RejectFile, _ error) {
	for _, file := range files {
		// Not readRejectFile: a file that is missing or has the wrong size must not stop an erasure.
		content, err := storage.ReadAll(ctx, s.Store, InShard(0, rejectFolder, file.File))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		lines := slices.Collect(bytes.Lines(content))
		count := len(lines)
		lines = slices.DeleteFunc(lines, func(line []byte) bool {
			var reject intake.Reject
			return json.Unmarshal(line, &reject) != nil || isUnwanted(&reject)
		})
		if len(lines) == count {
			kept = append(kept, file)
			continue
		}
		writer := s.NewRejectWriter(nil)
		for _, line := range lines {
			if err := writer.Add(ctx, bytes.TrimSuffix(line, []byte("\n"))); err != nil {
				return nil, err
			}
		}
		written, err := writer.Finish(ctx)
		if err != nil {
			return nil, err
		}
		kept = append(kept, written...)
	}
	return kept, nil
}
