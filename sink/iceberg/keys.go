package iceberg

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"
	"sort"
)

// A key file lists a data file's keys, which ascend, so a key's place in the list is its row's position.
// Each key is the length that it shares with the one before, the length of the rest, and the rest. Every restartEvery-th
// shares nothing. Their offsets follow the keys, then the count of those, and a CRC-32 of all that.
const restartEvery = 32

type keyWriter struct {
	content, restarts, last []byte
	count                   int
}

func (w *keyWriter) reset() { w.content, w.restarts, w.count = w.content[:0], w.restarts[:0], 0 }

func (w *keyWriter) add(key []byte) {
	if w.count%restartEvery == 0 {
		w.restarts, w.last = binary.LittleEndian.AppendUint32(w.restarts, uint32(len(w.content))), w.last[:0]
	}
	shared := 0
	for shared < min(len(key), len(w.last)) && key[shared] == w.last[shared] {
		shared++
	}
	w.content = binary.AppendUvarint(binary.AppendUvarint(w.content, uint64(shared)), uint64(len(key)-shared))
	w.content, w.last = append(w.content, key[shared:]...), append(w.last[:shared], key[shared:]...)
	w.count++
}

// finish gives a file that is valid until reset.
func (w *keyWriter) finish() []byte {
	w.content = binary.LittleEndian.AppendUint32(append(w.content, w.restarts...), uint32(len(w.restarts)/4))
	w.content = binary.LittleEndian.AppendUint32(w.content, crc32.ChecksumIEEE(w.content))
	return w.content
}

// keyFile finds a key's position.
type keyFile struct{ keys, restarts []byte }

func parseKeys(content []byte) (*keyFile, error) {
	end := len(content) - 8
	if end < 0 || crc32.ChecksumIEEE(content[:end+4]) != binary.LittleEndian.Uint32(content[end+4:]) {
		return nil, errLost
	}
	start := end - 4*int(binary.LittleEndian.Uint32(content[end:]))
	if start < 0 {
		return nil, errLost
	}
	return &keyFile{content[:start], content[start:end]}, nil
}

func (f *keyFile) from(restart int) []byte {
	return f.keys[binary.LittleEndian.Uint32(f.restarts[4*restart:]):]
}

func cutKey(keys []byte) (shared int, suffix, rest []byte) {
	common, n := binary.Uvarint(keys)
	length, m := binary.Uvarint(keys[n:])
	keys = keys[n+m:]
	return int(common), keys[:length], keys[length:]
}

func (f *keyFile) find(key []byte) (position int, found bool) {
	restart := sort.Search(len(f.restarts)/4, func(i int) bool {
		_, first, _ := cutKey(f.from(i))
		return bytes.Compare(first, key) > 0
	}) - 1
	if restart < 0 {
		return 0, false
	}
	current := make([]byte, 0, 64)
	for position, keys := restart*restartEvery, f.from(restart); len(keys) > 0; position++ {
		shared, suffix, rest := cutKey(keys)
		current, keys = append(current[:shared], suffix...), rest
		if order := bytes.Compare(current, key); order >= 0 {
			return position, order == 0
		}
	}
	return 0, false
}

func (a *area) readKeys(ctx context.Context, shard int, f *dataFile) (keys *keyFile, err error) {
	if cached, found := a.shared.cache.Get(f.Name).(*keyFile); found {
		return cached, nil
	}
	err = a.read(ctx, keyFolder(shard)+"/"+f.Name, func(content []byte) (err error) {
		if keys, err = parseKeys(content); err == nil {
			a.shared.cache.Put(f.Name, keys, len(content))
		}
		return err
	})
	return keys, err
}
