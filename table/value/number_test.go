package value

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

var utcReader = &Reader{Zone: UTC}

func TestTypes(t *testing.T) {
	for text, want := range map[string]string{
		"BIGINT": "bigint", " date ": "date", "Decimal ( 16 , 2 )": "decimal(16,2)", "decimal(38)": "decimal(38,0)",
	} {
		if got, err := ParseType(text); err != nil || got.String() != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "varchar(10)", "decimal", "decimal(16", "decimal(0,0)", "decimal(39,2)", "decimal(2,3)"} {
		if _, err := ParseType(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestValues(t *testing.T) {
	junk := []string{"abc", "1,000", "1_000", "0x10", "1e", ".", "-", "1.2.3", "1 2", "NaN", "Inf", "１２"}
	for typ, cases := range map[Type]map[string][]string{
		{Kind: Bigint}: {
			"9007199254740993":     {"9007199254740993", "9007199254740993.0", "9.007199254740993e15"},
			"12":                   {" 12 ", "+12", "12.", "012", "1200e-2", strings.Repeat("0", 500) + "12"},
			"0":                    {"-0", "0e99999999999999999999"},
			"":                     {"", " \t"},
			"-9223372036854775808": {"-9223372036854775808"},
			"!doesn't fit bigint":  {"12.5", "1e-99999999999", "9223372036854775808", "-9223372036854775809", "18446744073709551617", "1e99999999999"},
			"!is not a number":     junk,
			"!99…\" is too long":   {strings.Repeat("9", 1<<20)},
		},
		{Kind: Int}: {"-2147483648": {"-2147483648"}, "2147483647": {"2147483647"}, "!doesn't fit int": {"2147483648", "-2147483649"}},
		{Decimal, 5, 2}: {
			"1.01": {"1.005", "1.0149"}, "-1.01": {"-1.005"}, "0.00": {"-0.004", "5e-4", "1e-999999999"}, "0.50": {".5"},
			"999.99": {"999.994"}, "!3 digits before the point": {"999.995", "1000", "1e40"}, "!is not a number": junk,
		},
		{Kind: Double}:  {"0.1": {"0.1", "1e-1"}, "1e+21": {"1e21"}, "-1000000": {"-1e6"}, "!too large": {"1e999"}, "!is not a number": junk},
		{Kind: Boolean}: {"true": {"TRUE", "1", "t", "Yes", " y", "2", "-1"}, "false": {"false", "0", "F", "no", "N"}, "": {""}, "!not a boolean": {"256", "0.5", "on"}},
		{Kind: String}:  {" 1.50 ": {" 1.50 "}},
	} {
		expect(t, utcReader, typ, cases)
	}
	if v, _ := utcReader.Parse(Type{Kind: String}, nil); !v.Valid {
		t.Error("an empty string is null")
	}
}

func randomDecimalType(random *rand.Rand) Type {
	precision := 1 + random.IntN(precisionMax)
	return Type{Decimal, precision, random.IntN(precision + 1)}
}

// rounded prints what a decimal type holds of x, or nothing if x doesn't fit.
func rounded(t Type, x *big.Rat) string {
	text := x.FloatString(t.Scale) // rounds half away from zero
	switch digits := strings.TrimLeft(strings.ReplaceAll(text, ".", ""), "-0"); {
	case digits == "":
		return strings.TrimPrefix(text, "-")
	case len(digits) > t.Precision:
		return ""
	}
	return text
}

func checkAgainstBig(t *testing.T, decimal Type, text string) {
	t.Helper()
	x, _ := new(big.Rat).SetString(text)
	integer := ""
	if x.IsInt() && x.Num().IsInt64() {
		integer = x.Num().String()
	}
	for typ, want := range map[Type]string{decimal: rounded(decimal, x), {Kind: Bigint}: integer} {
		v, err := utcReader.Parse(typ, []byte(text))
		if got := string(Append(nil, typ, &v, nil)); got != want || (err != nil) != (want == "") {
			t.Fatalf("%s as %s: got %q, %v; want %q", text, typ, got, err, want)
		}
	}
}

func TestNumbersAgainstBig(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	digits := func() string {
		alphabet := []string{"0123456789", "9", "0", "459"}[random.IntN(4)]
		text := make([]byte, 1+random.IntN(1+random.IntN(42)))
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(text)
	}
	perhaps := func(text string) string { return text[:len(text)*random.IntN(2)] }
	for range 40_000 {
		text := perhaps("-") + digits() + perhaps("."+digits()) + perhaps(fmt.Sprint("e", random.IntN(90)-45))
		checkAgainstBig(t, randomDecimalType(random), text)
	}
}

func FuzzNumber(f *testing.F) {
	for _, text := range []string{"12", "-1.005", "1e3", ".5", "99999999999999999999999999999999999999.5", "1e", "0x1p2"} {
		f.Add(text, uint64(len(text)))
	}
	modest := regexp.MustCompile(`^[+-]?(\d{1,99}\.?|\d{0,99}\.\d{1,99})([eE][+-]?\d{1,3})?$`)
	f.Fuzz(func(t *testing.T, text string, seed uint64) {
		decimal := randomDecimalType(rand.New(rand.NewPCG(seed, 0)))
		if modest.MatchString(text) {
			checkAgainstBig(t, decimal, text)
		}
		for _, typ := range []Type{decimal, {Kind: Int}, {Kind: Double}, {Kind: Boolean}} {
			if first := show(utcReader, typ, text); !strings.HasPrefix(first, "error") && show(utcReader, typ, first) != first {
				t.Fatalf("%s doesn't read back as %s", first, typ)
			}
		}
	})
}

func TestRatio(t *testing.T) {
	for _, c := range []struct {
		t           Type
		over, under int64
		want        string
	}{
		{Type{Kind: Int}, -119, 60, "-1"},
		{Type{Kind: Int}, 1 << 31, 1, ""},
		{Type{Kind: Bigint}, 1 << 31, 1, "2147483648"},
		{Type{Kind: Double}, 90, 60, "1.5"},
		{Type{Decimal, 8, 2}, -18, 3600, "-0.01"},
		{Type{Decimal, 3, 2}, 9995, 1000, ""},
		{Type{Decimal, 38, 19}, math.MinInt64, 1, "-9223372036854775808.0000000000000000000"},
	} {
		var v Value
		v.SetRatio(c.t, c.over, c.under)
		if got := string(Append(nil, c.t, &v, nil)); got != c.want {
			t.Errorf("%d/%d as %s: got %q, want %q", c.over, c.under, c.t, got, c.want)
		}
	}
	random := rand.New(rand.NewPCG(5, 5))
	for range 40_000 {
		typ, over, under := randomDecimalType(random), int64(random.Uint64())>>random.IntN(64), max(1, random.Int64()>>random.IntN(64))
		var v Value
		v.SetRatio(typ, over, under)
		if got, want := string(Append(nil, typ, &v, nil)), rounded(typ, big.NewRat(over, under)); got != want {
			t.Fatalf("%d/%d as %s: got %q, want %q", over, under, typ, got, want)
		}
	}
}

func FuzzDecimalFromBytes(f *testing.F) {
	zeros, ones := strings.Repeat("\x00", 15), strings.Repeat("\xff", 15)
	for _, seed := range []string{"", "\x30\x39", "\xcf\xc7", "\x7f" + ones, "\x80" + zeros, "\x00\x80" + zeros, "\xff\x7f" + ones, ones + ones} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		want := new(big.Int).SetBytes(data)
		magnitude := want.BitLen()
		if len(data) > 0 && data[0] >= 0x80 {
			want.Sub(want, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
			magnitude = new(big.Int).Not(want).BitLen()
		}
		hi, lo, ok := DecimalFromBytes(data)
		got := new(big.Int).Lsh(big.NewInt(hi), 64)
		got.Add(got, new(big.Int).SetUint64(uint64(lo)))
		if ok != (len(data) > 0 && magnitude < 128) || ok && got.Cmp(want) != 0 {
			t.Fatalf("got %s, %v; want %s", got, ok, want)
		}
	})
}

func TestIntegersAsDriversAndSpreadsheetsWriteThem(t *testing.T) {
	expect(t, utcReader, Type{Kind: Bigint}, map[string][]string{
		"1": {"true", "TRUE"}, "0": {"false"}, "1500000000000": {"1.5e12", "15E+11"}, "1500": {"1.5E+3"},
		"!E notation": {"3.10261E+18", "1.23457E+11"}, `!decimal_mark: "."`: {"1,234,567"}, `!decimal_mark: ","`: {"12,0"},
	})
}
