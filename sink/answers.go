package sink

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/accrue-stream/accrue/internal/storage"
)

// The owners of shards answer a backfill through the warehouse, which it can reach wherever it runs.
func answerName(question uint64, shard int) string {
	return fmt.Sprintf("_accrue/answers/%016x-%d", question, shard)
}

// Answer leaves a shard's answer to a question.
func (w *Warehouse) Answer(ctx context.Context, question uint64, shard int, content []byte) error {
	if err := w.main.Create(ctx, answerName(question, shard), content); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// TakeAnswer gives a shard's answer and removes it, or gives nil if that has not come.
func (w *Warehouse) TakeAnswer(ctx context.Context, question uint64, shard int) ([]byte, error) {
	content, err := storage.ReadAll(ctx, w.main, answerName(question, shard))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return content, w.DropAnswer(ctx, question, shard)
}

// DropAnswer removes an answer, if it is there.
func (w *Warehouse) DropAnswer(ctx context.Context, question uint64, shard int) error {
	return w.main.Remove(ctx, answerName(question, shard))
}
