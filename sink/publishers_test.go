package sink_test

import (
	"bytes"
	"errors"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/accrue-stream/accrue/checkpoint"
	"github.com/accrue-stream/accrue/sink"
	"github.com/accrue-stream/accrue/sink/hive"
	"github.com/accrue-stream/accrue/sink/iceberg"
	"github.com/accrue-stream/accrue/sink/iceberg/icebergtest"
	"github.com/accrue-stream/accrue/sink/parquet/parquettest"
	"github.com/accrue-stream/accrue/sink/sinktest"
)

var hiveFormat = sinktest.Format{
	New: func(s *sinktest.Fixture, target *sink.Target) func(*checkpoint.Shard) sink.Publisher {
		t := hive.New(target)
		return func(shard *checkpoint.Shard) sink.Publisher { return t.NewPublisher(shard, s.TempDir()) }
	},
	Read: func(_ *sinktest.Fixture, location string) ([]map[string]string, error) {
		_, rows, err := parquettest.ReadTable(location)
		return rows, err
	},
}

var icebergFormat = sinktest.Format{
	New: func(_ *sinktest.Fixture, target *sink.Target) func(*checkpoint.Shard) sink.Publisher {
		t := iceberg.New(target, slog.New(slog.DiscardHandler))
		t.SmallRows = 3
		return func(shard *checkpoint.Shard) sink.Publisher { return t.NewPublisher(shard) }
	},
	Read: func(_ *sinktest.Fixture, location string) ([]map[string]string, error) {
		_, rows, err := icebergtest.ReadTable(location)
		return rows, err
	},
}

// forEach runs a test with each publisher, on a table of 300 rows that has been published.
func forEach(t *testing.T, more string, test func(*sinktest.Process, *rand.Rand)) {
	for name, format := range map[string]struct {
		sinktest.Format
		sink string
	}{
		"hive": {hiveFormat, "{}"}, "positions": {icebergFormat, "{format: iceberg}"}, "rewrite": {icebergFormat, "{format: iceberg, deletes: rewrite}"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, r := sinktest.New(t, format.Format, "sink: "+format.sink+"\n"+more).Start(), rand.New(rand.NewPCG(1, 2))
			p.Flush(p.Random(r, 900, 300)...)
			p.Settle()
			test(p, r)
		})
	}
}

func TestReadersGetTheHeadAfterFailuresSkipsAndRestarts(t *testing.T) {
	forEach(t, "shards: 2", func(p *sinktest.Process, r *rand.Rand) {
		for range 25 {
			if r.IntN(10) == 0 {
				p = p.Start()
			}
			for range 1 + r.IntN(2) {
				p.Flush(p.Random(r, r.IntN(12), 330)...)
			}
			p.Now, p.FailLate = p.Now.Add(7*time.Minute), r.IntN(2) == 0
			p.FailIn.Store(r.Int64N(30))
			err := p.Publish()
			p.FailIn.Store(0)
			if err != nil && !errors.Is(err, sinktest.ErrInjected) {
				p.Fatal(err)
			} else if r.IntN(2) == 0 {
				p.Settle()
			}
		}
		p.Settle()
	})
}

func TestASupersededWriterChangesNothing(t *testing.T) {
	forEach(t, "", func(old *sinktest.Process, r *rand.Rand) {
		published := old.Want(0, 9)
		old.Flush(old.Random(r, 10, 300)...)
		next := old.Start()
		if err := old.Publish(); !errors.Is(err, checkpoint.ErrSuperseded) {
			old.Fatalf("the old writer got %v", err)
		}
		old.Expect(old.Location(), published)
		next.Settle()
	})
}

func TestLostFilesAreNamedAndWrittenAgain(t *testing.T) {
	forEach(t, "", func(p *sinktest.Process, _ *rand.Rand) {
		files := p.Files(".parquet")
		p.Must(errors.Join(os.Remove(files[0]), os.Truncate(files[1], 100)))
		if found := p.Differences(); len(found) != 2 {
			p.Fatalf("the differences are %q", found)
		}
		if intact, err := p.Shards[0].Maintain(p.Context()); intact || err != nil {
			p.Fatalf("Maintain gives %v, %v", intact, err)
		}
		p.Settle()
	})
}

func TestHiddenColumnsReachNoReader(t *testing.T) {
	forEach(t, "", func(p *sinktest.Process, _ *rand.Rand) {
		for _, file := range p.Files("") {
			content, err := os.ReadFile(file)
			if err != nil || bytes.Contains(content, []byte(sinktest.Secret)) || bytes.Contains(content, []byte("secret")) {
				p.Fatalf("%s has the hidden column, or %v", file, err)
			}
		}
	})
}

func TestRowsAgeIntoTheArchiveAndOut(t *testing.T) {
	forEach(t, "retention: {drop_after: 12d, archive: {after: 9d, location: archive}}", func(p *sinktest.Process, _ *rand.Rand) {
		for _, want := range []struct{ days, firstKept, firstLive int }{{3, 0, 1}, {3, 1, 3}, {3, 3, 3}} {
			p.Now = p.Now.AddDate(0, 0, want.days)
			p.Flush()
			p.Must(p.Publish())
			p.Expect(p.Location(), p.Want(want.firstLive, 9))
			p.Expect(filepath.Join(p.Dir, "archive"), p.Want(want.firstKept, want.firstLive-1))
		}
	})
}

func TestSizesAreThoseOfReadersFiles(t *testing.T) {
	forEach(t, "", func(p *sinktest.Process, _ *rand.Rand) {
		var left int64
		for _, file := range p.Files(".parquet") {
			info, err := os.Stat(file)
			p.Must(err)
			left += info.Size()
		}
		sizes, err := p.Start().Shards[0].Sizes(p.Context())
		for _, size := range sizes {
			left -= size.Bytes
		}
		if err != nil || left != 0 || len(sizes) != 3 {
			p.Fatalf("the sizes are %v, which leaves %d bytes; %v", sizes, left, err)
		}
	})
}
