package jsonscan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/accrue-stream/accrue/consumer/format/record"
)

var seeds = []string{
	`{"id":1,"name":"plain","inner":{"id":-0.5e+7,"x":[1,{"y":null}]},"a_rather_long_member_name_here":true}`,
	` { "name" : "\"\\\/\b\f\n\r\t\u00e9\ud83d\ude00 杭州" ,` + "\n\t" + `"id": 12345678901234567890 , "inner": { } } `,
	`{"id":false,"id":null,"name":[ ],"i\u0064":{"a":"}"},"inner":7}`,
	`{"a":{"b":{},"c":{"id":0.25}},"inner":{"o":{},"name":null,"id":false},"id":0}`,
	`{}`, `[1]`, `"x"`, `{"id":01}`, `{"id":1,}`, `{,"id":1}`, `{"id":1.}`, `{"id":"\u12"}`,
}

// agree compares with encoding/json. The extractor has learned from earlier texts, which must not matter.
func agree(t *testing.T, e *Extractor, data []byte) {
	t.Helper()
	// What lies past the end must not matter either.
	for _, past := range []string{"", `"}      `, `1,"id":1}`, "llse,   "} {
		agreeOnce(t, e, slices.Clip(slices.Concat(data, []byte(past)))[:len(data)])
	}
}

func agreeOnce(t *testing.T, e *Extractor, data []byte) {
	t.Helper()
	r := record.New(4)
	err := e.Extract(r, data)
	if err != nil && strings.Contains(err.Error(), "levels deep") {
		return
	}
	var members map[string]json.RawMessage
	if isObject := json.Unmarshal(data, &members) == nil && members != nil; isObject != (err == nil) {
		t.Fatalf("%q: got %v, but encoding/json says %v", data, err, isObject)
	}
	var inner map[string]json.RawMessage
	_ = json.Unmarshal(members["inner"], &inner) // it need not be an object
	for slot, name := range []string{"id", "name", "id", "name"} {
		if slot == 2 {
			members = inner
		}
		want, present := members[name]
		got := r.Fields[slot]
		if err != nil || !present {
			continue
		}
		if want[0] == '"' {
			var text string
			if json.Unmarshal(want, &text) != nil || strings.ContainsRune(text, utf8.RuneError) {
				continue // it replaces what is not UTF-8
			}
			want = []byte(text)
		}
		if !bytes.Equal(got.Text, want) || (got.Kind == record.Null) != (string(members[name]) == "null") {
			t.Fatalf("%q: %s is %+v, want %q", data, name, got, want)
		}
	}
}

func newTestExtractor() *Extractor {
	return NewExtractor(record.NewScope("id", "name", "inner.id", "inner.name"))
}

func FuzzExtract(f *testing.F) {
	for _, seed := range seeds {
		f.Add([]byte(seeds[0]), []byte(seed))
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		e := newTestExtractor()
		for _, data := range [][]byte{first, second, second} {
			agree(t, e, data)
		}
	})
}

func TestEveryByteInEveryPlace(t *testing.T) {
	e := newTestExtractor()
	for _, seed := range seeds {
		for at := range len(seed) {
			agree(t, e, []byte(seed))
			agree(t, e, []byte(seed[:at]))
			agree(t, e, []byte(seed[:at]+seed[at+1:]))
			for c := range 256 {
				changed := []byte(seed)
				changed[at] = byte(c)
				agree(t, e, changed)
			}
		}
	}
}

func TestDepthLimit(t *testing.T) {
	for depth, wantError := range map[int]bool{record.DepthMax: false, record.DepthMax + 1: true} {
		for opener, closer := range map[string]string{"[": "]", `{"x":`: "}"} {
			data := `{"inner":{"x":` + strings.Repeat(opener, depth-2) + "1" + strings.Repeat(closer, depth-2) + "}}"
			if err := newTestExtractor().Extract(record.New(4), []byte(data)); (err != nil) != wantError {
				t.Errorf("depth %d of %s: %v", depth, opener, err)
			}
		}
	}
}

func TestEndlessNamesAreForgotten(t *testing.T) {
	e := newTestExtractor()
	for i := range 30_000 {
		agree(t, e, fmt.Appendf(nil, `{"k%d":0,"id":%[1]d}`, i))
	}
	if n := len(e.opening.within.members); n > learnedBytesMax/memberBytes {
		t.Errorf("%d members are kept", n)
	}
}

func TestUnwantedMapStopsAllocating(t *testing.T) {
	e, r := newTestExtractor(), record.New(4)
	data, n := make([]byte, 0, 100), int64(0)
	extract := func() {
		n++
		data = append(strconv.AppendInt(append(data[:0], `{"labels":{"`...), n, 10), `":1},"id":1}`...)
		if err := e.Extract(r, data); err != nil {
			t.Fatal(err)
		}
	}
	for range 2 * unwantedNamesMax { // as part of the leads around it, and then by itself
		extract()
	}
	if allocations := testing.AllocsPerRun(100, extract); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestAnyBytesSurviveQuoting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		text := []byte("杭\ufffd")
		for range random.IntN(12) {
			text = append(text, byte(random.Uint32()))
		}
		quoted := AppendString(nil, text)
		if !json.Valid(quoted) || !utf8.Valid(quoted) || !bytes.Equal(Unescape(quoted[1:len(quoted)-1]), text) {
			t.Fatalf("%q became %s", text, quoted)
		}
	}
}
