package kafka

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// header describes a batch whose records are a millisecond apart.
func header(base int64, values ...string) kmsg.RecordBatch {
	var builder batchBuilder
	for i, v := range values {
		builder.add(nil, []byte(v), 1000+int64(i))
	}
	h := builder.header()
	h.FirstOffset = base
	return h
}

func with(h kmsg.RecordBatch, change func(*kmsg.RecordBatch)) batch {
	change(&h)
	return seal(h)
}

var compressors = map[string]struct {
	codec    int16
	compress func([]byte) []byte
}{
	"gzip":   {codecGzip, streamed(func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })},
	"lz4":    {codecLZ4, streamed(func(w io.Writer) io.WriteCloser { return lz4.NewWriter(w) })},
	"zstd":   {codecZstd, streamed(func(w io.Writer) io.WriteCloser { z, _ := zstd.NewWriter(w); return z })},
	"snappy": {codecSnappy, func(b []byte) []byte { return s2.EncodeSnappy(nil, b) }},
	"xerial": {codecSnappy, func(b []byte) []byte { return xerial.Encode(nil, b) }},
}

func streamed(open func(io.Writer) io.WriteCloser) func([]byte) []byte {
	return func(plain []byte) []byte {
		var packed bytes.Buffer
		w := open(&packed)
		if _, err := w.Write(plain); err != nil || w.Close() != nil {
			panic("cannot compress")
		}
		return packed.Bytes()
	}
}

func compressed(name string, h kmsg.RecordBatch) batch {
	h.Attributes, h.Records = compressors[name].codec, compressors[name].compress(h.Records)
	return seal(h)
}

// parse takes a fetched partition the whole way to records.
func parse(data []byte, from int64, aborted ...kmsg.FetchResponseTopicPartitionAbortedTransaction) (records []Record, next int64, err error) {
	c := newCursor(topicPartition{"a", 0}, topicID{}, from, 0)
	s := span{cursor: c}
	if err := c.scan(&kmsg.FetchResponseTopicPartition{LastStableOffset: 1 << 40, RecordBatches: data, AbortedTransactions: aborted}, s.add); err != nil {
		return nil, c.next, err
	}
	into := newSink()
	w := &worker{workers: &workers{}, handler: into.handler()}
	for _, b := range s.batches {
		err = errors.Join(err, w.decode(context.Background(), &s, b))
	}
	err = errors.Join(err, w.handler.Flush(nil))
	return into.records, c.next, err
}

func transactional(base, producer int64, value string) batch {
	return with(header(base, value), func(h *kmsg.RecordBatch) { h.Attributes, h.ProducerID = transactionalBit, producer })
}

func marker(base, producer int64, commit byte) batch {
	var builder batchBuilder
	builder.add([]byte{0, 0, 0, commit}, make([]byte, 6), 1000)
	return with(builder.header(), func(h *kmsg.RecordBatch) {
		h.FirstOffset, h.Attributes, h.ProducerID = base, transactionalBit|controlBit, producer
	})
}

func emptied(base int64, offsets int32, attributes int16) batch {
	return with(header(base), func(h *kmsg.RecordBatch) { h.LastOffsetDelta, h.Attributes = offsets-1, attributes })
}

func TestBatches(t *testing.T) {
	type abort = kmsg.FetchResponseTopicPartitionAbortedTransaction
	xyz := seal(header(0, "x", "y", "z"))
	for name, c := range map[string]struct {
		batches []batch
		from    int64
		aborted []abort
		want    string
	}{
		"from the middle":       {batches: []batch{xyz}, from: 2, want: "2@1002=z next 3"},
		"cut short":             {batches: []batch{xyz, seal(header(3, "w"))[:65]}, from: 2, want: "2@1002=z next 3"},
		"cut short in a header": {batches: []batch{xyz, seal(header(3, "w"))[:10]}, from: 2, want: "2@1002=z next 3"},
		"emptied by compaction": {batches: []batch{emptied(0, 5, 0), emptied(5, 1, controlBit), emptied(6, 3, codecGzip)}, want: "next 9"},
		"thinned by compaction": {batches: []batch{with(header(7, "x"), func(h *kmsg.RecordBatch) { h.LastOffsetDelta = 4 })}, want: "7@1000=x next 12"},
		"log append time": {batches: []batch{with(header(0, "x", "y"), func(h *kmsg.RecordBatch) { h.Attributes, h.MaxTimestamp = logAppendTimeBit, 77 })},
			want: "0@77=x 1@77=y next 2"},
		"transactions": {
			batches: []batch{transactional(0, 1, "ok"), marker(1, 1, 1), transactional(2, 1, "no"), transactional(3, 2, "ok"), marker(4, 1, 0),
				marker(5, 2, 1), transactional(6, 1, "ok"), marker(7, 1, 1), transactional(8, 2, "no")},
			aborted: []abort{{ProducerID: 2, FirstOffset: 8}, {ProducerID: 1, FirstOffset: 2}},
			want:    "0@1000=ok 3@1000=ok 6@1000=ok next 9"},
	} {
		records, next, err := parse(slices.Concat(c.batches...), c.from, c.aborted...)
		got := ""
		for _, record := range records {
			got += fmt.Sprintf("%d@%d=%s ", record.Offset, record.TimestampMillis, record.Value)
		}
		got += fmt.Sprint("next ", next)
		if got != c.want || err != nil {
			t.Errorf("%s: got %s (%v), want %s", name, got, err, c.want)
		}
	}
}

func TestMalformedRecordsUnderAGoodCRC(t *testing.T) {
	for name, change := range map[string]func(*kmsg.RecordBatch){
		"too few":        func(h *kmsg.RecordBatch) { h.NumRecords++ },
		"too many":       func(h *kmsg.RecordBatch) { h.NumRecords-- },
		"past the batch": func(h *kmsg.RecordBatch) { h.LastOffsetDelta-- },
		"not gzip":       func(h *kmsg.RecordBatch) { h.Attributes = codecGzip },
		"unknown codec":  func(h *kmsg.RecordBatch) { h.Attributes = 7 },
	} {
		if _, _, err := parse(with(header(0, "x", "y"), change), 0); !errors.Is(err, errCorrupt) || !IsFatal(err) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestCodecs(t *testing.T) {
	values := make([]string, 3*flushRecordsMax)
	for i := range values {
		values[i] = fmt.Sprintf("%0100d", i)
	}
	zeros := make([]byte, decompressedBytesMax+1)
	for name := range compressors {
		records, _, err := parse(slices.Concat(compressed(name, header(0, values...)), compressed(name, header(int64(len(values)), "last"))), 0)
		must(t, err)
		if len(records) != len(values)+1 || string(records[9999].Value) != values[9999] || string(records[len(values)].Value) != "last" {
			t.Errorf("%s: read %d records", name, len(records))
		}
		var d decompressor
		if _, err := d.records(t.Context(), compressed(name, kmsg.RecordBatch{Records: zeros})); !errors.Is(err, errTooLarge) {
			t.Errorf("%s: a batch past the bound gave %v", name, err)
		}
		d.release()
	}
}

func TestLargeBatchesTakeTurns(t *testing.T) {
	want := make([]byte, 20<<20)
	for name := range compressors {
		large := compressed(name, kmsg.RecordBatch{Records: want})
		var workers [3]decompressor
		for i := range 2 {
			if got, err := workers[i].records(t.Context(), large); err != nil || !bytes.Equal(got, want) || len(workers[i].scratch) > scratchBytesKept {
				t.Fatalf("%s: got %d bytes (%v), and %d are kept", name, len(got), err, len(workers[i].scratch))
			}
		}
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		if _, err := workers[2].records(ctx, large); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: a third worker did not wait: %v", name, err)
		}
		cancel()
		workers[0].release()
		if got, err := workers[2].records(t.Context(), large); err != nil || len(got) != len(want) {
			t.Errorf("%s: in its turn it got %d bytes (%v)", name, len(got), err)
		}
		workers[1].release()
		workers[2].release()
	}
}

func TestOneWrongTimestampDoesNotMoveTheClock(t *testing.T) {
	now := time.UnixMilli(9000)
	c := &cursor{}
	for _, step := range []struct{ stamp, through int64 }{
		{8000, 0}, {1000, 1000}, {2000, 1000}, {4070908800000, 2000}, {3000, 3000}, {8999, 3000}, {4000, 4000}, {-1, 4000},
		{5, 4000}, {4070908800000, 4000}, {4070908800000, 4000},
	} {
		c.advanceClock([]batch{with(header(0, "x"), func(h *kmsg.RecordBatch) { h.FirstTimestamp, h.MaxTimestamp = step.stamp, step.stamp })}, now)
		if c.through != step.through*1000 {
			t.Fatalf("after %d the clock is %d, want %d", step.stamp, c.through/1000, step.through)
		}
	}
}

func FuzzBatch(f *testing.F) {
	f.Add([]byte(seal(header(3, "x", "y"))))
	f.Add([]byte(marker(0, 1, 0)))
	for name := range compressors {
		f.Add([]byte(compressed(name, header(0, "x", "y"))))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		inputs := [][]byte{data}
		var h kmsg.RecordBatch
		if h.ReadFrom(data) == nil {
			inputs = append(inputs, seal(h)) // with a good CRC, to get past it
		}
		for _, input := range inputs {
			records, next, _ := parse(input, 2)
			for _, record := range records {
				if record.Offset < 2 || record.Offset >= next {
					t.Fatalf("record %d is outside 2 to %d", record.Offset, next)
				}
			}
		}
	})
}

func TestVarintsOfEveryLength(t *testing.T) {
	for shift := range 64 {
		for _, want := range []int64{1 << shift, 1<<shift - 1, -1 << shift, -1<<shift - 1} {
			encoded := binary.AppendVarint([]byte{0xff}, want)
			for _, after := range []string{"", "\x01", "\xff\xff\xff\xff", "\x00\x00\x00\x00"} {
				if got, next := varint(append(encoded, after...), 1); got != want || next != len(encoded) {
					t.Errorf("%x before %x gave %d and the offset %d, want %d", encoded[1:], after, got, next, want)
				}
			}
			if _, next := varint(encoded[:len(encoded)-1], 1); next != malformed {
				t.Errorf("%x without its last byte was read", encoded[1:])
			}
		}
	}
}
