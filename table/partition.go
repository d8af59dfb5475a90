package table

import (
	"bytes"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/accrue-stream/accrue/table/value"
)

// Area is the part of a table's storage that a row belongs in.
type Area string

// The areas.
const (
	Live     Area = "live"
	Pending  Area = "pending"
	Archived Area = "archived"
	// Erased rows are only their keys, kept so that no event brings them back.
	Erased Area = "erased"
	// Expired rows are past retention, and stored nowhere.
	Expired Area = "expired"
)

// IsPublished reports whether readers see an area's rows.
func (a Area) IsPublished() bool { return a == Live || a == Archived }

// Place is where a row belongs.
type Place struct {
	Area   Area
	Folder []byte // Hive's "name=value/name=value"; empty for a pending row
	// FirstDay and LastDay bound the period of the first time partition. LastDay is zero without one.
	FirstDay, LastDay int64
}

// folderBytesMax is the longest name that file systems allow. A value that needs more gets the default.
const folderBytesMax = 255

// placing is the part of a view that says where its row goes.
type placing struct {
	folder  []byte
	pending bool
	// firstDay and lastDay bound the period of the first time partition. They are zero without one.
	firstDay, lastDay int64

	periods []period // the last one seen of each partition, as neighbouring rows mostly share it
	// texts has the folder names of each text partition's values, as there are few and they are costly to make.
	texts   []map[string]string
	scratch []byte
}

// textsMax bounds the values that are remembered for one partition.
const textsMax = 1024

type period struct {
	first, last int64
	escaped     []byte
}

func newPlacing(t *Table) placing {
	p := placing{periods: make([]period, len(t.Partitions)), texts: make([]map[string]string, len(t.Partitions))}
	for i := range p.periods {
		p.periods[i].first = Never
	}
	return p
}

func (v *view) derivePartition(key []byte) {
	if v.staysInPeriod() {
		return
	}
	t := v.row.table
	v.folder, v.pending, v.firstDay, v.lastDay = v.folder[:0], v.earliest == value.NoTime, 0, 0
	firstTime := true
	for i := range t.Partitions {
		p := &t.Partitions[i]
		if i > 0 {
			v.folder = append(v.folder, '/')
		}
		nameStart := len(v.folder)
		v.folder = append(append(v.folder, p.Name...), '=')
		valueStart := len(v.folder)
		switch column := v.firstOf(p.Columns); {
		case p.IsShard:
			v.folder = strconv.AppendInt(v.folder, int64(t.ShardOf(key)), 10)
		case column < 0:
		case p.Grain == "":
			v.folder = v.appendTextValue(v.folder, i, column)
		case firstTime && v.row.passedOver > 0:
			if day, placer := v.row.placingDay(); placer >= 0 {
				v.appendPeriod(i, day, firstTime)
			}
		default:
			v.appendPeriod(i, t.dayOf(column, &v.values[column]), firstTime)
		}
		if len(v.folder) == valueStart || len(v.folder)-nameStart > folderBytesMax {
			v.folder = appendEscaped(v.folder[:valueStart], []byte(p.Default))
			v.pending = v.pending || p.Default == ""
		}
		firstTime = firstTime && p.Grain == ""
	}
	if v.pending {
		v.folder = v.folder[:0]
	}
}

// staysInPeriod reports whether the last row's place holds for this one, in a table that is partitioned by time alone.
func (v *view) staysInPeriod() bool {
	t := v.row.table
	if len(t.Partitions) != 1 || v.lastDay == 0 || v.pending || v.earliest == value.NoTime || v.row.passedOver > 0 {
		return false
	}
	column := v.firstOf(t.Partitions[0].Columns)
	if column < 0 {
		return false
	}
	day := t.dayOf(column, &v.values[column])
	return v.firstDay <= day && day <= v.lastDay
}

// appendPeriod appends a time partition's value to the folder. The first such partition also dates the row.
func (v *view) appendPeriod(partition int, day int64, isFirst bool) {
	t, cached := v.row.table, &v.periods[partition]
	if day < cached.first || day > cached.last {
		p := &t.Partitions[partition]
		cached.first, cached.last = p.Grain.Period(day)
		v.scratch = p.Format.Append(v.scratch[:0], cached.first*value.Day)
		cached.escaped = appendEscaped(cached.escaped[:0], v.scratch)
	}
	v.folder = append(v.folder, cached.escaped...)
	if isFirst {
		v.firstDay, v.lastDay = cached.first, cached.last
	}
}

// Period gives the first and last days of the period that holds a day.
func (g Grain) Period(day int64) (first, last int64) {
	switch g {
	case Weekly:
		const thursday = 3 // day 0, counted from Monday
		first = day - (day+thursday)%7
		return first, first + 6
	case Monthly:
		year, month, _ := value.Civil(day)
		return value.DayOf(year, month, 1), value.DayOf(year+month/12, month%12+1, 1) - 1
	}
	return day, day
}

// appendTextValue appends a text partition's escaped value.
func (v *view) appendTextValue(dst []byte, partition, column int) []byte {
	t, start := v.row.table, len(dst)
	v.scratch = value.Append(v.scratch[:0], t.Columns[column].Type, &v.values[column], t.Zone)
	text, known := v.scratch, v.texts[partition]
	if escaped, ok := known[string(text)]; ok {
		return append(dst, escaped...)
	}
	dst = appendEscaped(dst, v.tidied(&t.Partitions[partition]))
	if known == nil {
		known = map[string]string{}
		v.texts[partition] = known
	}
	if len(known) < textsMax && len(text) <= folderBytesMax {
		known[string(text)] = string(dst[start:])
	}
	return dst
}

// tidied gives the partition's value for the text in scratch, which it leaves there, or nothing if it is not allowed.
func (v *view) tidied(p *Partition) []byte {
	text := v.scratch
	if p.Normalize != "" {
		start := len(v.scratch)
		v.scratch = p.Normalize.append(v.scratch, text)
		text = v.scratch[start:]
	}
	if alias, ok := p.Aliases[string(text)]; ok {
		start := len(v.scratch)
		v.scratch = append(v.scratch, alias...)
		text = v.scratch[start:]
	}
	if p.Allow != nil && !slices.ContainsFunc(p.Allow, func(allowed string) bool { return allowed == string(text) }) {
		return nil
	}
	return text
}

func (n Normalize) append(dst, text []byte) []byte {
	for text = bytes.TrimSpace(text); len(text) > 0; {
		r, size := utf8.DecodeRune(text)
		r, text = unicode.ToLower(r), text[size:]
		if n == Slug && (r < 'a' || r > 'z') && (r < '0' || r > '9') {
			r = '_'
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst
}

// appendEscaped escapes a partition value as Hive does, which no URL escaper matches.
func appendEscaped(dst, text []byte) []byte {
	const hex = "0123456789ABCDEF"
	for _, c := range text {
		if c < ' ' || c == 0x7f || strings.IndexByte(`"#%'*/:=?[\]^{`, c) >= 0 {
			dst = append(dst, '%', hex[c>>4], hex[c&15])
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

// PartitionValues gives the values that a partition's folder is named for.
func PartitionValues(folder string) []string {
	var values []string
	for level := range strings.SplitSeq(folder, "/") {
		if _, escaped, ok := strings.Cut(level, "="); ok {
			text, _ := url.PathUnescape(escaped) // every % in a folder's name starts an escape
			values = append(values, text)
		}
	}
	return values
}

func (v *view) setPlace(p *Place, clock int64) {
	p.Area, p.Folder, p.FirstDay, p.LastDay = v.area(clock), v.folder, 0, 0
	if !v.pending {
		p.FirstDay, p.LastDay = v.firstDay, v.lastDay
	}
}
