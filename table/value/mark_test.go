package value

import "testing"

func TestDecimalMarks(t *testing.T) {
	marks := [...]Mark{"", EitherMark, PointMark, CommaMark}
	const refused = ""
	for text, want := range map[string][len(marks)]string{
		"-12":          {"-12.000", "-12.000", "-12.000", "-12.000"},
		" 9.5 ":        {"9.500", "9.500", "9.500", refused},
		"900,5":        {refused, "900.500", refused, "900.500"},
		"1.200":        {"1.200", refused, "1.200", "1200.000"},
		"-1,200":       {refused, refused, "-1200.000", "-1.200"},
		"0.125":        {"0.125", "0.125", "0.125", refused},
		"0,125":        {refused, "0.125", refused, "0.125"},
		"1234.567":     {"1234.567", "1234.567", "1234.567", refused},
		"1.234.567":    {refused, "1234567.000", refused, "1234567.000"},
		"1.234,50":     {refused, "1234.500", refused, "1234.500"},
		"1,234.50":     {refused, "1234.500", "1234.500", refused},
		"1\u202f234,5": {refused, "1234.500", refused, "1234.500"},
		"1'234.5":      {refused, "1234.500", "1234.500", refused},
		"1,5E+3":       {refused, "1500.000", refused, "1500.000"},
		"1,2,3":        {},
		"12.34.56,7":   {},
	} {
		for i, mark := range marks {
			typ, got := Type{Kind: Decimal, Precision: 12, Scale: 3}, refused
			if respelled, err := mark.Respell(typ, []byte(text)); err == nil {
				if v, err := new(Reader).Parse(typ, respelled); err == nil {
					got = string(Append(nil, typ, &v, nil))
				}
			}
			if got != want[i] {
				t.Errorf("%q with the mark %q is %q, want %q", text, mark, got, want[i])
			}
		}
	}
}
