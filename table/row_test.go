package table_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/accrue-stream/accrue/config/definition"
	"github.com/accrue-stream/accrue/consumer/dimension"
	"github.com/accrue-stream/accrue/consumer/format"
	"github.com/accrue-stream/accrue/examples"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/internal/workload"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

// order has all its events and the state that they give, and likewise its first event alone.
type order struct{ key, events, state, first, begun []byte }

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// orders gives generated orders, as joined events and as published.
func orders(tb testing.TB, count int64) (*table.Table, table.Moment, []order) {
	dir := tb.TempDir()
	check(tb, workload.WriteDimensions(dir))
	text, err := examples.Definition("orders")
	check(tb, err)
	d, err := definition.Parse(filepath.Join(dir, "accrue.yaml"), text, os.LookupEnv)
	check(tb, err)
	dimensions, err := dimension.Open(d.Table)
	check(tb, err)
	plan, err := format.NewPlan(d.Table, nil)
	check(tb, err)
	end := time.Date(2026, 6, 30, 0, 0, 0, 0, time.UTC)
	stream := workload.New(workload.Options{Orders: count, Start: end.AddDate(0, 0, -1), End: end})
	var batch intake.Batch
	for line := int64(1); ; line++ {
		event, ok := stream.Next()
		if !ok {
			break
		}
		origin := &format.Origin{File: "orders", Position: table.FilePosition(1<<24, line)}
		check(tb, plan.NewDecoder(workload.Topics[event.Topic]).Message(tb.Context(), &batch, origin, event.Value))
	}
	all := make([]order, count)
	for i := range batch.Updates.Len() {
		key, event := batch.Updates.At(i)
		o := &all[d.Table.KeyValue(key).Lo-1]
		if o.first == nil {
			o.first = event
		}
		o.key, o.events = key, append(o.events, event...)
	}
	clock := end.AddDate(0, 0, 30).UnixMicro()
	moment := table.Moment{Clock: clock, Since: clock, Dimensions: dimensions.Current()}
	merger := d.Table.NewMerger(moment)
	for i := range all {
		row, err := merger.Merge(all[i].key, nil, all[i].events)
		check(tb, err)
		all[i].state = append(all[i].state, row.State...)
		row, err = merger.Merge(all[i].key, nil, all[i].first)
		check(tb, err)
		all[i].begun = append(all[i].begun, row.State...)
	}
	return d.Table, moment, all
}

func BenchmarkMerger(b *testing.B) {
	t, moment, all := orders(b, 1<<12)
	merger := t.NewMerger(moment)
	scanner := t.NewFullScanner(moment.Clock)
	moment.Clock += value.Second
	later := t.NewMerger(moment)
	for name, step := range map[string]func(*order) error{
		"locate":    func(o *order) error { _, err := merger.Locate(o.key, o.events); return err },
		"new":       func(o *order) error { _, err := merger.Merge(o.key, nil, o.events); return err },
		"changed":   func(o *order) error { _, err := later.Merge(o.key, o.begun, o.events[len(o.first):]); return err },
		"scan":      func(o *order) error { _, err := scanner.Read(o.key, o.state); return err },
		"untouched": func(o *order) error { _, err := merger.Merge(o.key, o.state, nil); return err },
	} {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				if err := step(&all[i%len(all)]); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// Whatever the bytes, folding them fails or gives a row that encodes to a fixed point.
func FuzzRowEncoding(f *testing.F) {
	t, moment, all := orders(f, 4)
	for _, o := range all {
		f.Add(o.state, o.events)
	}
	f.Fuzz(func(test *testing.T, state, events []byte) {
		row, err := t.NewMerger(moment).Merge(all[0].key, state, events)
		if err != nil {
			return
		}
		again := t.NewRow()
		check(test, again.Fold(row.State))
		check(test, again.Fold(row.State))
		once, last := again.Append(nil), t.NewRow()
		check(test, last.Fold(once))
		if twice := last.Append(nil); string(once) != string(twice) {
			test.Fatalf("%x became %x", once, twice)
		}
	})
}

func TestAnUnknownKindOfEntryIsRefused(test *testing.T) {
	t, _, all := orders(test, 1)
	const noTime = "\x00\x00\x00\x00"
	for _, entry := range []string{"\x00" + noTime + "\x63\x01p", "\x00" + noTime + "\x09\x00", "\x00" + noTime + "\x80\x01\x00", "\x02" + noTime + "\x01\x00"} {
		if err := t.NewRow().Fold(append(all[0].state, entry...)); err == nil || !strings.Contains(err.Error(), "upgrade accrue") {
			test.Errorf("%q gave %v", entry, err)
		}
	}
}
