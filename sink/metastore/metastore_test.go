package metastore

import (
	"context"
	"errors"
	"net"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/accrue-stream/accrue/table"
	"github.com/accrue-stream/accrue/table/value"
)

func orders(location string) Table {
	return Table{Name: "dw.orders", ID: "ourid", Location: location, Definition: &table.Table{
		Columns:    []table.Column{{Name: "id", Type: value.Type{Kind: value.String}}},
		Partitions: []table.Partition{{Name: "dt", Columns: []int{0}}},
	}}
}

func unfenced(context.Context) error { return nil }

func declare(t *testing.T, c Catalog, ours Table, fence Fence) error {
	_, err := c.Declare(t.Context(), ours, Keep, fence)
	return err
}

func TestOwnership(t *testing.T) {
	for _, c := range []struct {
		ours  string
		found found
		want  bool
	}{
		{"/w", found{isExternal: true, hasAnyID: true, hasOurID: true, location: "file:/moved"}, true},
		{"/w", found{hasAnyID: true, hasOurID: true, location: "file:/w"}, false},
		{"/w", found{isExternal: true, hasAnyID: true, location: "file:/w"}, true},
		{"/w", found{isExternal: true, hasAnyID: true, location: "file:/w2"}, false},
		{"/w", found{isExternal: true, hasOurColumns: true, location: "file:///w/"}, true},
		{"/w", found{isExternal: true, location: "file:/w"}, false},
		{"/w", found{isExternal: true, hasOurColumns: true, location: "hdfs://nn/w"}, false},
		{"s3://b/w", found{isExternal: true, hasOurColumns: true, location: "s3a://b/w"}, true},
		{"s3://b/w", found{isExternal: true, hasOurColumns: true, location: "s3a://c/w"}, false},
		{"hdfs://nn/w", found{isExternal: true, hasOurColumns: true, location: "hdfs://nn:8020/w"}, true},
		{"hdfs://nn/w", found{isExternal: true, hasOurColumns: true, location: "hdfs://other/w"}, false},
		{"hdfs:///w", found{isExternal: true, hasOurColumns: true, location: "hdfs://nn:9000/w"}, true},
	} {
		if err := orders(c.ours).accept(t.Context(), c.found); (err == nil) != c.want || err != nil && !errors.Is(err, ErrRefused) {
			t.Errorf("at %s, %+v gave %v", c.ours, c.found, err)
		}
	}
}

// serve answers Thrift calls on loopback. A nil answer is silence.
func serve(t *testing.T, answer func(method string, arguments record) record) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		ctx := context.Background()
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			p := thrift.NewTBinaryProtocolConf(thrift.NewStreamTransportRW(conn), nil)
			for method, _, sequence, err := p.ReadMessageBegin(ctx); err == nil; method, _, sequence, err = p.ReadMessageBegin(ctx) {
				arguments, _ := readRecord(ctx, p, 0)
				if reply := answer(method, arguments); reply != nil {
					_ = errors.Join(p.WriteMessageBegin(ctx, method, thrift.REPLY, sequence), write(ctx, p, reply), p.Flush(ctx))
				}
			}
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

// holding serves a table with the partitions dt=1 and dt=2, and reports each alteration.
func holding(t *testing.T, id string) (string, chan record) {
	alterations := make(chan record, 10)
	return serve(t, func(method string, arguments record) record {
		switch method {
		case "set_ugi":
		case "get_table_req":
			return record{0: record{1: record{tableType: externalTable, tableParameters: mapOf(map[string]string{idProperty: id})}}}
		case "get_partition_names":
			return record{0: listOf([]string{"dt=1", "dt=2"})}
		case "get_partitions_by_names":
			return record{0: listOf([]record{{
				partitionValues: listOf([]string{"1"}), partitionStorage: parquetStorage(nil, "/old"), 99: int64(7),
				partitionParameters: mapOf(map[string]string{"numRows": "1", "COLUMN_STATS_ACCURATE": "true", "team": "dw"}),
			}})}
		default:
			alterations <- arguments
		}
		return record{}
	}), alterations
}

var onlyFirst = Change{Locations: map[string]string{"dt=1": "s3://b/w/dt=1/v"}, IsExhaustive: true}

func TestPointPassesASilentAddressAndKeepsWhatItDoesNotKnow(t *testing.T) {
	address, alterations := holding(t, "ourid")
	m := NewThrift([]string{serve(t, func(string, record) record { return nil }), address}, nil)
	m.greetTimeout = time.Second
	if err := m.Publish(t.Context(), orders("s3://b/w"), onlyFirst, unfenced); err != nil {
		t.Fatal(err)
	}
	p := itemsOf[record](<-alterations, 3)[0]
	if get[record](p, partitionStorage)[storageLocation] != "s3a://b/w/dt=1/v" || p[99] != int64(7) ||
		!reflect.DeepEqual(textMap(p, partitionParameters), map[string]string{"team": "dw"}) {
		t.Errorf("the partition became %v", p)
	}
	const deleteData = 4
	if drop := get[record](<-alterations, 1); drop[deleteData] != false || !reflect.DeepEqual(itemsOf[string](get[record](drop, 3), 1), []string{"dt=2"}) {
		t.Errorf("the drop was %v", drop)
	}
}

func TestNothingIsAlteredInAnothersTableOrPastTheFence(t *testing.T) {
	errFenced := errors.New("fenced")
	fence := func(context.Context) error { return errFenced }
	for id, want := range map[string]error{"otherid": ErrRefused, "ourid": errFenced} {
		address, alterations := holding(t, id)
		m, ours := NewThrift([]string{address}, nil), orders("/w")
		for _, err := range []error{declare(t, m, ours, fence), m.Publish(t.Context(), ours, onlyFirst, fence)} {
			if !errors.Is(err, want) || len(alterations) > 0 {
				t.Errorf("got %v and %d alterations, want %v and none", err, len(alterations), want)
			}
		}
	}
}

func TestDifferencesNameEachPartition(t *testing.T) {
	address, _ := holding(t, "ourid")
	got, err := NewThrift([]string{address}, nil).Differences(t.Context(), orders("/w"), map[string]string{"dt=1": "/new", "dt=3": "/new"})
	for _, want := range []string{"dt=1 of dw.orders at file:///old", "lacks the partition dt=3", "dt=2 of dw.orders, which holds no rows"} {
		if err != nil || !strings.Contains(strings.Join(got, "\n"), want) {
			t.Errorf("%q (%v) lacks %q", got, err, want)
		}
	}
}

func encode(t testing.TB, r record) string {
	buffer := thrift.NewTMemoryBuffer()
	if err := write(context.Background(), thrift.NewTBinaryProtocolConf(buffer, nil), r); err != nil {
		t.Fatal(err)
	}
	return buffer.String()
}

func decode(content string) (record, error) {
	transport := thrift.NewStreamTransportR(strings.NewReader(content))
	return readRecord(context.Background(), thrift.NewTBinaryProtocolConf(transport, nil), 0)
}

func FuzzWhatIsReadIsWrittenBack(f *testing.F) {
	f.Add(encode(f, record{1: true, 2: int8(1), 3: int16(2), 4: int64(3), 5: 0.5, 6: parquetStorage(nil, "/w")}))
	f.Add(strings.Repeat("\x0c\x00\x01", 1000))
	f.Add("\x0f\x00\x01\x02\x00\xff\xff\xff")
	f.Fuzz(func(t *testing.T, content string) {
		if r, err := decode(content); err == nil {
			once := encode(t, r)
			if again, err := decode(once); err != nil || encode(t, again) != once {
				t.Fatalf("%v became %v (%v)", r, again, err)
			}
		}
	})
}
