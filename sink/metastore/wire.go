package metastore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/thrift/lib/go/thrift"
)

// record is a Thrift struct, by field number. As it needs no schema, a table that is read, changed and written back
// keeps the fields of whichever Hive version sent it. Its values are bool, int8, int16, int32, int64, float64,
// string, record and container.
type record map[int16]any

// container is a list, a set or a map. A map's items are its keys and values in turn.
type container struct {
	kind  thrift.TType
	types []thrift.TType
	items []any
}

// depthMax bounds nesting. The metastore's deepest struct has fewer than 10 levels.
const depthMax = 32

// get gives the zero value for a field that is missing or of another type.
func get[T any](r record, field int16) T {
	v, _ := r[field].(T)
	return v
}

func itemsOf[T any](r record, field int16) (items []T) {
	for _, item := range get[container](r, field).items {
		if v, ok := item.(T); ok {
			items = append(items, v)
		}
	}
	return items
}

func listOf[T string | record](items []T) container {
	var zero T
	c := container{kind: thrift.LIST, types: []thrift.TType{typeOf(zero)}}
	for _, item := range items {
		c.items = append(c.items, item)
	}
	return c
}

func textMap(r record, field int16) map[string]string {
	m, texts := map[string]string{}, itemsOf[string](r, field)
	for i := 0; i+1 < len(texts); i += 2 {
		m[texts[i]] = texts[i+1]
	}
	return m
}

func mapOf(m map[string]string) container {
	c := container{kind: thrift.MAP, types: []thrift.TType{thrift.STRING, thrift.STRING}}
	for _, key := range slices.Sorted(maps.Keys(m)) {
		c.items = append(c.items, key, m[key])
	}
	return c
}

func typeOf(value any) thrift.TType {
	switch v := value.(type) {
	case bool:
		return thrift.BOOL
	case int8:
		return thrift.BYTE
	case int16:
		return thrift.I16
	case int32:
		return thrift.I32
	case int64:
		return thrift.I64
	case float64:
		return thrift.DOUBLE
	case string:
		return thrift.STRING
	case container:
		return v.kind
	}
	return thrift.STRUCT
}

// write and read leave out the calls that mark a beginning or an end with no bytes in the binary protocol.
func write(ctx context.Context, p *thrift.TBinaryProtocol, value any) (err error) {
	switch v := value.(type) {
	case bool:
		return p.WriteBool(ctx, v)
	case int8:
		return p.WriteByte(ctx, v)
	case int16:
		return p.WriteI16(ctx, v)
	case int32:
		return p.WriteI32(ctx, v)
	case int64:
		return p.WriteI64(ctx, v)
	case float64:
		return p.WriteDouble(ctx, v)
	case string:
		return p.WriteString(ctx, v)
	case container:
		if v.kind == thrift.MAP {
			err = p.WriteMapBegin(ctx, v.types[0], v.types[1], len(v.items)/2)
		} else {
			err = p.WriteListBegin(ctx, v.types[0], len(v.items))
		}
		for i := 0; i < len(v.items) && err == nil; i++ {
			err = write(ctx, p, v.items[i])
		}
		return err
	}
	r := value.(record)
	for _, field := range slices.Sorted(maps.Keys(r)) {
		if err := errors.Join(p.WriteFieldBegin(ctx, "", typeOf(r[field]), field), write(ctx, p, r[field])); err != nil {
			return err
		}
	}
	return p.WriteFieldStop(ctx)
}

func read(ctx context.Context, p *thrift.TBinaryProtocol, kind thrift.TType, depth int) (any, error) {
	if depth > depthMax {
		return nil, errors.New("the reply is nested too deeply")
	}
	switch kind {
	case thrift.BOOL:
		return p.ReadBool(ctx)
	case thrift.BYTE:
		return p.ReadByte(ctx)
	case thrift.I16:
		return p.ReadI16(ctx)
	case thrift.I32:
		return p.ReadI32(ctx)
	case thrift.I64:
		return p.ReadI64(ctx)
	case thrift.DOUBLE:
		return p.ReadDouble(ctx)
	case thrift.STRING:
		return p.ReadString(ctx)
	case thrift.STRUCT:
		return readRecord(ctx, p, depth)
	case thrift.LIST, thrift.SET, thrift.MAP:
		return readContainer(ctx, p, kind, depth)
	}
	return nil, fmt.Errorf("the reply has a value of the unknown type %d", kind)
}

func readRecord(ctx context.Context, p *thrift.TBinaryProtocol, depth int) (record, error) {
	r := record{}
	for {
		_, kind, field, err := p.ReadFieldBegin(ctx)
		if err != nil || kind == thrift.STOP {
			return r, err
		}
		if r[field], err = read(ctx, p, kind, depth+1); err != nil {
			return nil, err
		}
	}
}

func readContainer(ctx context.Context, p *thrift.TBinaryProtocol, kind thrift.TType, depth int) (c container, err error) {
	var size int
	c = container{kind: kind, types: make([]thrift.TType, 2)}
	if kind == thrift.MAP {
		c.types[0], c.types[1], size, err = p.ReadMapBegin(ctx)
	} else {
		c.types = c.types[:1]
		c.types[0], size, err = p.ReadListBegin(ctx)
	}
	for i := 0; i < size*len(c.types) && err == nil; i++ {
		var item any
		item, err = read(ctx, p, c.types[i%len(c.types)], depth+1)
		c.items = append(c.items, item)
	}
	return c, err
}
