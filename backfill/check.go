package backfill

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/accrue-stream/accrue/consumer"
	"github.com/accrue-stream/accrue/consumer/format"
	"github.com/accrue-stream/accrue/engine"
	"github.com/accrue-stream/accrue/intake"
	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/timeline"
)

// Report is what a check found.
type Report struct {
	// Exists says that the table has been published; Rows is then its size.
	Exists bool
	Rows   int64
	engine.Unapplied
	// Loss is what a changed definition would drop at the table's clock, and LossByNow at the present.
	Loss, LossByNow engine.Loss
	Topics          []consumer.TopicInfo
	Sample          Summary
	// SampleRows are the rows that the sample alone would give, the most complete first.
	SampleRows []*timeline.Timeline
	// Differing lists where the sample's events give one row several values, of which it keeps one.
	Differing []Differing
	Shifts    []Shift
}

// Differing is a column whose values differ among the events of one milestone, for some keys of a sample.
type Differing struct {
	Milestone string `json:"milestone"`
	Column    string `json:"column"`
	Keys      int    `json:"keys"`
	Example   string `json:"example"` // a key
}

// sampleBytesMax ends the sample of an input whose records are large.
const sampleBytesMax = 16 << 20

var errEnough = errors.New("the sample is large enough")

// Check tries the folders, the dimensions and Kafka, and reads a sample of about perTopic records from each topic or input.
// The report holds what was found before any error.
func Check(ctx context.Context, t *engine.Table, inputs []consumer.Input, perTopic int) (Report, error) {
	head := t.Checkpoint.Head()
	report := Report{Exists: t.Exists(), Rows: head.Totals().Rows}
	var errs [3]error
	report.Unapplied, errs[0] = t.Unapplied()
	report.Loss, errs[1] = t.Loss(ctx, head.Clock)
	report.LossByNow, errs[2] = t.Loss(ctx, t.Options.Now().UnixMicro())
	if err := cmp.Or(errors.Join(errs[:]...), t.CheckLocations(ctx)); err != nil {
		return report, err
	}
	dimensions, err := t.OpenDimensions()
	if err != nil {
		return report, err
	}
	s := &sample{tally: tally{summary: &report.Sample}, changes: map[string][]byte{}}
	if len(inputs) > 0 {
		err = sampleFiles(ctx, t, s, inputs, perTopic)
	} else if t.Settings.Kafka != nil {
		report.Topics, err = sampleKafka(ctx, t, s, perTopic)
	}
	if err != nil {
		return report, err
	}
	if report.Differing, err = s.differing(t.Table); err != nil {
		return report, err
	}
	report.Shifts = shiftsIn(t.Table, s.lags)
	report.SampleRows, err = s.rows(t.Table, table.Moment{Clock: t.Options.Now().UnixMicro(), Dimensions: dimensions.Current()})
	return report, err
}

// rows merges the sample's events, counts the rows in its summary, and returns them, the most complete first.
func (s *sample) rows(t *table.Table, moment table.Moment) (rows []*timeline.Timeline, _ error) {
	for _, key := range slices.Sorted(maps.Keys(s.changes)) {
		row, err := timeline.Of(t, moment, []byte(key), nil, s.changes[key])
		switch {
		case err != nil:
			return rows, err
		case row == nil && t.Erases(s.changes[key]):
			s.summary.Erased++
			continue
		case row == nil:
			s.summary.Expired++
			continue
		case row.State == "pending":
			s.summary.Pending++
		default:
			s.summary.Rows++
		}
		rows = append(rows, row)
	}
	slices.SortStableFunc(rows, func(a, b *timeline.Timeline) int { return filled(b) - filled(a) })
	return rows, moment.Dimensions.Err()
}

func filled(row *timeline.Timeline) (n int) {
	for _, field := range row.Row {
		if string(field.Value) != "null" {
			n++
		}
	}
	return n
}

// sample collects the events that a check reads.
type sample struct {
	tally
	joining sync.Mutex
	changes map[string][]byte // each key's encoded events
	lags    []intake.Lag
}

func (s *sample) apply(batch *intake.Batch) error {
	s.add(batch)
	s.joining.Lock()
	defer s.joining.Unlock()
	s.lags = append(s.lags, batch.Lags...)
	for i := range batch.Updates.Len() {
		key, event := batch.Updates.At(i)
		s.changes[string(key)] = append(s.changes[string(key)], event...)
	}
	return nil
}

func (s *sample) differing(t *table.Table) (all []Differing, _ error) {
	row, places := t.NewRow(), map[table.Differing]int{}
	for _, key := range slices.Sorted(maps.Keys(s.changes)) {
		found, err := row.DifferingValues(s.changes[key])
		if err != nil {
			return nil, err
		}
		for _, d := range found {
			if _, isListed := places[d]; !isListed {
				places[d] = len(all)
				all = append(all, Differing{Milestone: t.Milestones[d.Milestone].Name, Column: t.Columns[d.Column].Name, Example: t.KeyText([]byte(key))})
			}
			all[places[d]].Keys++
		}
	}
	return all, nil
}

func sampleKafka(ctx context.Context, t *engine.Table, s *sample, perTopic int) ([]consumer.TopicInfo, error) {
	kafka, err := t.NewKafka(t.Table)
	if err != nil {
		return nil, err
	}
	defer kafka.Close()
	topics, err := kafka.Check(ctx)
	if err != nil {
		return nil, err
	}
	return topics, kafka.Sample(ctx, perTopic, s.apply)
}

func sampleFiles(ctx context.Context, t *engine.Table, s *sample, inputs []consumer.Input, perInput int) error {
	plan, err := format.NewPlan(t.Table, t.Settings.Registry)
	if err != nil {
		return engine.Refuse("%w", err)
	}
	var first uint64
	for _, input := range inputs {
		files, err := consumer.ListFiles(t.Table, []consumer.Input{input})
		if err != nil {
			return err
		}
		var records, bytes atomic.Int64
		err = files.Read(ctx, plan, first, func(batch *intake.Batch) error {
			n := batch.Counts.Records()
			recordsBefore := records.Add(n) - n
			if recordsBefore >= int64(perInput) || bytes.Load() >= sampleBytesMax {
				return errEnough
			}
			bytes.Add(int64(batch.Updates.Bytes()))
			return s.apply(batch)
		}, nil)
		if err != nil && !errors.Is(err, errEnough) {
			return err
		}
		first += uint64(files.Len())
	}
	return nil
}
