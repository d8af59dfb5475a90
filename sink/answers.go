package sink

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"

	"github.com/accrue-stream/accrue/internal/storage"
)

// The owners of shards answer a backfill through the warehouse, which it can reach wherever it runs.
const answerFolder = "_accrue/answers"

func answerName(question string, shard int) string { return question + "-" + strconv.Itoa(shard) }

// Answer leaves a shard's answer to a question.
func (w *Warehouse) Answer(ctx context.Context, question string, shard int, content []byte) error {
	if err := w.main.Create(ctx, path.Join(answerFolder, answerName(question, shard)), content); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// TakeAnswers fills in the answers of some shards that have come, and removes them.
func (w *Warehouse) TakeAnswers(ctx context.Context, question string, answers map[int][]byte) error {
	names, err := w.main.List(ctx, answerFolder)
	for shard, known := range answers {
		if _, found := slices.BinarySearch(names, answerName(question, shard)); found && known == nil && err == nil {
			if answers[shard], err = storage.ReadAll(ctx, w.main, path.Join(answerFolder, answerName(question, shard))); err == nil {
				err = w.DropAnswer(ctx, question, shard)
			}
		}
	}
	return err
}

// DropAnswer removes an answer, if it is there.
func (w *Warehouse) DropAnswer(ctx context.Context, question string, shard int) error {
	return w.main.Remove(ctx, path.Join(answerFolder, answerName(question, shard)))
}
