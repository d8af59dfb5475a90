package runs

import (
	"bytes"
	"errors"
	"slices"
)

// Merge gives the entries of all the cursors in order. The values of equal keys are joined, in no set order.
// A cursor's error shows only at Close, so nothing that was read may be relied on before that.
func Merge(cursors []Cursor) Cursor {
	if len(cursors) == 1 {
		return cursors[0]
	}
	m := &merger{sources: make([]source, len(cursors))}
	for i, cursor := range cursors {
		s := &m.sources[i]
		s.cursor = cursor
		if s.advance() {
			m.heap = append(m.heap, heapItem{Prefix(s.key), i})
		}
	}
	for i := len(m.heap)/2 - 1; i >= 0; i-- {
		m.sink(i)
	}
	return m
}

type merger struct {
	sources    []source
	heap       []heapItem
	key, value []byte // of the last entry, if it was joined
	// isLent says that the last entry was the first source's own, which has therefore yet to move on.
	isLent bool
}

type source struct {
	cursor     Cursor
	key, value []byte
}

func (s *source) advance() (ok bool) {
	s.key, s.value, ok = s.cursor.Next()
	return ok
}

type heapItem struct {
	prefix uint64
	source int
}

func (m *merger) Next() (key, value []byte, ok bool) {
	if m.isLent {
		m.advance()
	}
	if len(m.heap) == 0 {
		m.isLent = false
		return nil, nil, false
	}
	prefix, s := m.heap[0].prefix, &m.sources[m.heap[0].source]
	m.isLent = (len(m.heap) < 2 || m.heap[1].prefix != prefix) && (len(m.heap) < 3 || m.heap[2].prefix != prefix)
	if m.isLent {
		return s.key, s.value, true
	}
	m.key, m.value = append(m.key[:0], s.key...), m.value[:0]
	for {
		m.value = append(m.value, s.value...)
		m.advance()
		if len(m.heap) == 0 || m.heap[0].prefix != prefix {
			break
		}
		s = &m.sources[m.heap[0].source]
		if Compare(s.key, m.key) != 0 {
			break
		}
	}
	return m.key, m.value, true
}

// advance moves the first source on, and puts the next first.
func (m *merger) advance() {
	if s := &m.sources[m.heap[0].source]; s.advance() {
		m.heap[0].prefix = Prefix(s.key)
	} else {
		m.heap[0] = m.heap[len(m.heap)-1]
		m.heap = m.heap[:len(m.heap)-1]
	}
	if len(m.heap) > 1 {
		m.sink(0)
	}
}

func (m *merger) sink(i int) {
	heap := m.heap
	item := heap[i]
	for child := 2*i + 1; child < len(heap); i, child = child, 2*child+1 {
		if child+1 < len(heap) && m.less(heap[child+1], heap[child]) {
			child++
		}
		if !m.less(heap[child], item) {
			break
		}
		heap[i] = heap[child]
	}
	heap[i] = item
}

func (m *merger) less(a, b heapItem) bool {
	return a.prefix < b.prefix || a.prefix == b.prefix && m.hasLesserKey(a, b)
}

func (m *merger) hasLesserKey(a, b heapItem) bool {
	return Compare(m.sources[a.source].key, m.sources[b.source].key) < 0
}

func (m *merger) Close() (err error) {
	for i := range m.sources {
		err = errors.Join(err, m.sources[i].cursor.Close())
	}
	return err
}

// Split cuts the key space into at most n spans that hold about as many of the sample keys each.
func Split(samples [][]byte, n int) []Span {
	samples = slices.SortedFunc(slices.Values(samples), bytes.Compare)
	samples = slices.CompactFunc(samples, bytes.Equal)
	n = max(1, min(n, len(samples)))
	spans := make([]Span, n)
	for i := 1; i < n; i++ {
		spans[i].From = samples[i*len(samples)/n]
		spans[i-1].To = spans[i].From
	}
	return spans
}
