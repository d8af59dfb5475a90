package server

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/accrue-stream/accrue/timeline"
)

const shop = `
table: shop
timezone: Asia/Shanghai
milestones:
  - {name: create,  topic: events, when: {step: create},  time: at}
  - {name: ship,    topic: events, when: {step: ship},    time: at, each: parcel, index: true}
  - {name: deliver, topic: events, when: {step: deliver}, time: at, each: parcel, all_of: ship, final: true}
columns:
  - {name: id,         type: KEY, key: true}
  - {name: customer,   type: bigint, from: create, index: true}
  - {name: created_at, milestone: create}
  - {name: ship_late,  overdue: {from: create, to: ship, after: 24h}}
  - {name: very_late,  overdue: {from: create, to: deliver, after: 72h}}
partitions:
  - {name: dt, column: created_at, grain: day}
`

func newShop(t *testing.T, keyType string, records ...string) *site {
	return newSiteOf(t, Config{}, strings.Replace(shop, "KEY", keyType, 1), records...)
}

func event(id, step string, day int, more string) string {
	return fmt.Sprintf(`{"id": %q, "step": %q, "at": "2026-06-%02d 08:00:00"%s}`, id, step, day, more)
}

// found gives the keys on each page of a search.
func (s *site) found(query string) (pages []string) {
	s.Helper()
	for cursor := ""; ; {
		var page struct {
			Rows []timeline.Timeline
			Next *string
		}
		s.Check(json.Unmarshal([]byte(s.call(200, "GET /v1/find?"+query+cursor)), &page))
		var keys []string
		for _, row := range page.Rows {
			keys = append(keys, row.Key)
		}
		pages = append(pages, strings.Join(keys, " "))
		if page.Next == nil {
			return pages
		}
		cursor = "&cursor=" + *page.Next
	}
}

func TestFind(t *testing.T) {
	s := newShop(t, "string",
		event("a", "create", 3, `, "customer": 7`), event("b", "create", 1, `, "customer": 7`), event("c", "create", 3, `, "customer": "007"`),
		event("d", "create", 5, `, "customer": 7`), event("e", "create", 4, `, "customer": 8`), event("waits", "ship", 2, `, "parcel": "P1"`),
		event("b", "ship", 2, `, "parcel": "#P2"`), event("d", "ship", 6, `, "parcel": "P2"`), event("d", "ship", 6, `, "parcel": "P1"`))
	for query, want := range map[string][]string{
		"customer=7":                        {"d c a b"},
		"customer=7&limit=2":                {"d c", "a b"},
		"customer=7&limit=3":                {"d c a", "b"},
		"customer=9":                        {""},
		"customer=" + url.QueryEscape("＃８"): {"e"},
		"ship=P1":                           {"d waits"},
		"ship=%23P2":                        {"b"},
		"ship=%23P1&limit=1":                {"d", "waits"},
		"ship=" + url.QueryEscape(" Ｐ２\u3000"): {"d"},
	} {
		if got := s.found(query); !slices.Equal(got, want) {
			t.Errorf("%s gives %q, want %q", query, got, want)
		}
	}
	for query, want := range map[string]string{
		"": "one NAME=VALUE", "customer=7&ship=P1": "one NAME=VALUE", "secret=1": "found by customer, ship", "customer=7&customer=8": "more than once",
		"customer=x": "not a number", "customer=": "give a value", "ship=%20": "give a value", "ship=P1&cursor=AAAA": "cursor", "ship=P1&limit=0": "limit",
	} {
		body := s.call(400, "GET /v1/find?"+query)
		s.has(body, want)
		if strings.Contains(body, "secret") {
			t.Errorf("%s is quoted back", query)
		}
	}
	s.has(s.call(200, "GET /v1/table"), `"indexes":[{"name":"customer","type":"bigint"},{"name":"ship","type":"string"}]`, `"all_of":"ship"`)
}

func TestPastedKeys(t *testing.T) {
	const long = "123456789012345678"
	for keyType, meant := range map[string]map[string]string{
		"bigint": {"'" + long: long, "#12": "12", "＃ １２": "12", "\u00a012\t": "12"},
		"string": {"'" + long: long, "#12": "12", "１２": "12", "#13": "#13", "＃１３": "#13", "13": "13", "'＝14": "＝14", "'15": "'15"},
	} {
		t.Run(keyType, func(t *testing.T) {
			var records []string
			for _, key := range meant {
				records = append(records, event(key, "create", 1, ""))
			}
			s := newShop(t, keyType, records...)
			for pasted, key := range meant {
				want := fmt.Sprintf(`{"key":%q,"state"`, key)
				s.has(s.call(200, "GET /v1/rows/"+url.PathEscape(pasted)), want)
				s.has(s.call(200, fmt.Sprintf(`POST /v1/rows {"keys": [%q]}`, pasted)), want)
			}
			s.call(404, "GET /v1/rows/%2399")
		})
	}
}

func TestMissingPartsAndMissedDeadlines(t *testing.T) {
	s := newShop(t, "bigint",
		event("1", "create", 1, ""), event("1", "ship", 3, `, "parcel": "P1"`), event("1", "ship", 4, `, "parcel": "P2"`), event("1", "deliver", 5, `, "parcel": "P1"`),
		event("2", "create", 1, ""), event("2", "ship", 2, `, "parcel": "P3"`), event("2", "deliver", 4, `, "parcel": "P3"`))
	body := s.call(200, "GET /v1/rows/1")
	s.has(body, `"missing_part_count":1,"missing_parts":["P2"]`, `"missed_deadlines":[`+
		`{"column":"ship_late","due":"2026-06-02T08:00:00+08:00","milestones":["ship"],"met":"2026-06-03T08:00:00+08:00"},`+
		`{"column":"very_late","due":"2026-06-04T08:00:00+08:00","milestones":["deliver"]}]`)
	var row timeline.Timeline
	s.Check(json.Unmarshal([]byte(body), &row))
	if again, err := json.Marshal(row); err != nil || string(again)+"\n" != body {
		t.Errorf("the tags give\n%s\nand not\n%s", again, body)
	}
	if onTime := s.call(200, "GET /v1/rows/2"); strings.Contains(onTime, "miss") {
		t.Errorf("a row that met each deadline in its last second: %s", onTime)
	}
	s.has(s.call(200, "GET /v1/overdue"), `"total":1`, `"deadline":"very_late"`)
}
