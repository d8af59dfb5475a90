package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/sink/metastore"
)

// checkCatalog refuses a name that another table has in the metastore.
func (t *Table) checkCatalog(ctx context.Context) error {
	err := t.warehouse.CheckCatalog(ctx)
	if errors.Is(err, metastore.ErrRefused) {
		return Refusal{err}
	}
	return err
}

// unlessNotShown lets work go on when only showing it to readers failed, as every flush tries that again.
func (s *Shard) unlessNotShown(err error) error {
	if errors.As(err, new(sink.NotShownError)) {
		s.log.Warn("readers may see an earlier state until the next flush; nothing is lost", "cause", err)
		return nil
	}
	return err
}

// explainNotShown says what is left to do after a backfill that is committed and not yet shown.
func explainNotShown(err error) error {
	if errors.As(err, new(sink.NotShownError)) {
		return fmt.Errorf("%w\nThe data is committed and safe. Once the cause is mended, run this backfill again, or `accrue run`, to show it", err)
	}
	return err
}
