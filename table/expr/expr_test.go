package expr

import (
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/accrue-stream/accrue/table/value"
)

// row has each column's name, type and value. Clocks in Berlin go forward on 2026-03-29, and back on 2026-10-25.
var row = [][3]string{
	{"n", "int", "7"}, {"none", "bigint", ""}, {"most", "bigint", "9223372036854775807"}, {"least", "bigint", "-9223372036854775808"},
	{"price", "decimal(9,2)", "-1.50"}, {"wide", "decimal(38,20)", "-123456789012345678.00000000000000000001"}, {"f", "double", "2.675"},
	{"yes", "boolean", "true"}, {"s", "string", " Größe "}, {"at", "timestamp", "2026-03-28 12:00:00"}, {"date", "date", "2026-10-25"}, {"end", "int", "1"},
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var berlin = must(value.NewZone("Europe/Berlin"))

func evaluate(source, resultType string) (string, error) {
	typ := must(value.ParseType(resultType))
	program, err := Compile(source, typ, berlin, func(name string) (int, value.Type, error) {
		if i := slices.IndexFunc(row, func(c [3]string) bool { return c[0] == name }); i >= 0 {
			return i, must(value.ParseType(row[i][1])), nil
		}
		return 0, value.Type{}, errors.New("no column " + name)
	})
	if err != nil {
		return "", err
	}
	var scope Scope
	for _, c := range row {
		scope.Values = append(scope.Values, must((&value.Reader{Zone: berlin}).Parse(must(value.ParseType(c[1])), []byte(c[2]))))
	}
	var result value.Value
	program.Eval(&result, &scope)
	if !result.Valid {
		return "null", nil
	}
	return string(value.Append(nil, typ, &result, berlin)), nil
}

func TestResults(t *testing.T) {
	for _, c := range [][3]string{
		{"1 + 2 * 3 - -4 / 2", "int", "9"},
		{"10 - 3 - 2", "int", "5"},
		{"-n / 2", "int", "-3"},
		{"1 / 3 * 3", "int", "1"},
		{"-1 / 8", "decimal(3,2)", "-0.13"},
		{"0.1 + 0.2 = 0.3", "boolean", "true"},
		{"1e3 + .5", "double", "1000.5"},
		{"n / 0", "double", "null"},
		{"COALESCE(f / 0, n / 0, 5)", "int", "5"},
		{"most + 1", "bigint", "null"},
		{"most * most / most", "bigint", "9223372036854775807"},
		{"ABS(least)", "decimal(19,0)", "9223372036854775808"},
		{"least / -1", "bigint", "null"},
		{"2147483648", "int", "null"},
		{"9.995", "decimal(3,2)", "null"},
		{"-wide", "decimal(38,20)", "123456789012345678.00000000000000000001"},
		{"f", "decimal(5,2)", "2.68"},
		{"ROUND(f, 2)", "double", "2.68"},
		{"f * 1e308", "double", "null"},
		{"-f * 0", "double", "0"},
		{"ROUND(price) || ' ' || ROUND(1250, -2) || ' ' || ROUND(2 / 3, 3)", "string", "-2 1300 0.667"},
		{"n > 1", "decimal(3,1)", "1.0"},
		{"n > 1", "double", "1"},
		{"n AND NOT price = 0 AND yes = 1", "int", "1"},
		{"NOT none IS NULL", "boolean", "false"},
		{"none = 1 IS NULL", "boolean", "true"},
		{"none = 1 OR yes", "boolean", "true"},
		{"none = 1 AND yes", "boolean", "null"},
		{"n NOT IN (1, NULL)", "boolean", "null"},
		{"n in (none, 7.0)", "boolean", "true"},
		{"n NOT BETWEEN none AND 3 AND yes", "boolean", "true"},
		{"CASE none WHEN NULL THEN 1 ELSE 2 END", "int", "2"},
		{"case n when 1 then 'a' when 7 then 'it''s' end", "string", "it's"},
		{"LEAST(none, n, f) + GREATEST(NULL, price)", "double", "1.1749999999999998"},
		{"NULLIF(n, 7)", "int", "null"},
		{"price * price || '|' || n / 2 || '|' || yes || '|' || at || '|' || date", "string", "2.2500|3.5|true|2026-03-28 12:00:00|2026-10-25"},
		{"s || none", "string", "null"},
		{"UPPER(SUBSTR(TRIM(s), 2, 2)) || LOWER(SUBSTR(s, -6, 1)) || SUBSTR(s, 99)", "string", "RÖg"},
		{"at + INTERVAL '1' DAY", "timestamp", "2026-03-29 13:00:00"},
		{"interval 2 hours + at - INTERVAL '-30' MINUTE", "timestamp", "2026-03-28 14:30:00"},
		{"at + CASE WHEN yes THEN INTERVAL '11' HOUR END", "date", "2026-03-28"},
		{"at + CASE WHEN NOT yes THEN INTERVAL '11' HOUR END", "timestamp", "null"},
		{"date + INTERVAL '1' DAY", "date", "2026-10-26"},
		{"at - INTERVAL '30000' DAY", "timestamp", "1944-02-07 12:00:00"},
		{"at - INTERVAL '30000' DAY - INTERVAL '30000' DAY", "timestamp", "null"},
		{"at BETWEEN '2026-03-28' AND TIMESTAMP '2026-03-28 12:00' AND date > at AND date = DATE '2026-10-25'", "int", "1"},
		{"COALESCE('2026-01-01', at)", "timestamp", "2026-01-01 00:00:00"},
		{"\"end\" + `END` + N -- a comment", "int", "9"},
		{"NULL", "date", "null"},
	} {
		if got, err := evaluate(c[0], c[1]); got != c[2] {
			t.Errorf("%s as %s gave %q, %v; want %s", c[0], c[1], got, err, c[2])
		}
	}
}

var mistakes = [][2]string{
	{"n +", "4: the expression ends too soon"},
	{"(n + 1", "7: the expression ends too soon"},
	{"CASE WHEN yes THEN 1", "21: the expression ends too soon"},
	{"n + * 2", `5: unexpected "*"`},
	{"n % 2", `3: unexpected "%"`},
	{"n == 2", `4: unexpected "="`},
	{"1 < n < 9", `7: unexpected "<"`},
	{"COALESCE(n, )", `13: unexpected ")"`},
	{"s = 'open", "5: this quote is never closed"},
	{"'ö' || nn", "8: no column nn"},
	{"1 + FLOOR(n)", "5: unknown function FLOOR"},
	{"NULLIF(n)", "1: NULLIF is written NULLIF(a, b)"},
	{"n + s", "3: + needs numbers, but has a number and text"},
	{"n = '7'", "5: = cannot mix a number with text"},
	{"CASE WHEN s THEN 1 END", "11: a condition is needed here, but this is text"},
	{"CASE WHEN yes THEN 1 ELSE at END", "27: CASE cannot mix a number with a timestamp"},
	{"at + 1", "4: a time takes + or - and then an interval"},
	{"at - at", "4: a time cannot be taken from a time"},
	{"at > 'soon'", `6: "soon"`},
	{"at + INTERVAL '1' MONTH", "6: an interval's unit is"},
	{"at + INTERVAL '1.5' DAY", "6: an interval needs a whole number"},
	{"UPPER(n)", "7: UPPER needs text here, but has a number"},
	{"SUBSTR(s, 1.5)", "11: SUBSTR needs an integer here"},
	{"s", "1: the result is text, but the column's type is int"},
	{"INTERVAL '1' DAY", "1: the result is an interval"},
	{strings.Repeat("(", BytesMax+1), "8193: an expression may have at most 8192 bytes"},
}

func TestMistakes(t *testing.T) {
	for _, c := range mistakes {
		if _, err := evaluate(c[0], "int"); err == nil || !strings.HasPrefix(err.Error(), "at character "+c[1]) {
			t.Errorf("%.40s gave %v; want %s", c[0], err, c[1])
		}
	}
}

// randomArithmetic gives an expression and its value, which is nil after a division by zero.
func randomArithmetic(r *rand.Rand, depth int) (string, *big.Rat) {
	if depth == 0 || r.IntN(5) == 0 {
		source := fmt.Sprintf("%d.%d", r.Int64()>>r.IntN(64), r.IntN(2)*r.IntN(1000))
		number := source
		if r.IntN(3) == 0 {
			c := row[2+r.IntN(4)]
			source, number = c[0], c[2]
		}
		v, _ := new(big.Rat).SetString(number)
		return source, v
	}
	left, a := randomArithmetic(r, depth-1)
	right, b := randomArithmetic(r, depth-1)
	i := r.IntN(4)
	source := fmt.Sprintf("(%s %c %s)", left, "+-*/"[i], right)
	if a == nil || b == nil || i == 3 && b.Sign() == 0 {
		return source, nil
	}
	return source, []func(z, a, b *big.Rat) *big.Rat{(*big.Rat).Add, (*big.Rat).Sub, (*big.Rat).Mul, (*big.Rat).Quo}[i](new(big.Rat), a, b)
}

func TestArithmeticIsExactAtEverySize(t *testing.T) {
	for seed := range uint64(400) {
		source, v := randomArithmetic(rand.New(rand.NewPCG(seed, 0)), 1+int(seed%3))
		wantDecimal, wantInteger := "null", "null"
		if v != nil {
			if text := strings.Replace(v.FloatString(4), "-0.0000", "0.0000", 1); len(strings.TrimPrefix(text, "-")) <= 39 {
				wantDecimal = text
			}
			if n := new(big.Int).Quo(v.Num(), v.Denom()); n.IsInt64() {
				wantInteger = n.String()
			}
		}
		for _, c := range [][3]string{{source, "decimal(38,4)", wantDecimal}, {"ROUND(" + source + ", 4)", "decimal(38,4)", wantDecimal}, {source, "bigint", wantInteger}} {
			if got, err := evaluate(c[0], c[1]); got != c[2] {
				t.Fatalf("seed %d: %s as %s gave %s, %v; want %s", seed, c[0], c[1], got, err, c[2])
			}
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, c := range mistakes {
		f.Add(c[0])
	}
	f.Add("CASE n WHEN 7 THEN SUBSTR(s, -2, n) || ROUND(wide / f, 3) ELSE at + INTERVAL '2' DAY || '' END")
	f.Fuzz(func(t *testing.T, source string) {
		for _, typ := range []string{"string", "decimal(9,2)", "double", "boolean", "date"} {
			_, err := evaluate(source, typ)
			if mistake, ok := errors.AsType[*Error](err); err != nil && (!ok || mistake.Position > len(source)+1) {
				t.Fatalf("%q gave %v", source, err)
			}
		}
	})
}
