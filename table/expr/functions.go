package expr

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

type function struct {
	usage       string
	least, most int // arguments
	compile     func(c *compiler, name string, arguments []node) node
}

var functions = map[string]function{
	"COALESCE": {"a, b, ...", 1, math.MaxInt, (*compiler).coalesce},
	"NULLIF":   {"a, b", 2, 2, (*compiler).nullIf},
	"LEAST":    {"a, b, ...", 1, math.MaxInt, (*compiler).extreme},
	"GREATEST": {"a, b, ...", 1, math.MaxInt, (*compiler).extreme},
	"ABS":      {"number", 1, 1, (*compiler).abs},
	"ROUND":    {"number[, places]", 1, 2, (*compiler).round},
	"LOWER":    {"text", 1, 1, (*compiler).changeCase},
	"UPPER":    {"text", 1, 1, (*compiler).changeCase},
	"TRIM":     {"text", 1, 1, (*compiler).trim},
	"SUBSTR":   {"text, start[, length]", 2, 3, (*compiler).substring},
}

func (c *compiler) call(at int, name string, arguments []node) node {
	f, known := functions[name]
	switch {
	case !known:
		return c.fail(at, "unknown function %s; use one of: %s", name, strings.Join(slices.Sorted(maps.Keys(functions)), ", "))
	case len(arguments) < f.least || len(arguments) > f.most:
		return c.fail(at, "%s is written %[1]s(%s)", name, f.usage)
	}
	return f.compile(c, name, arguments)
}

func (c *compiler) coalesce(name string, arguments []node) node {
	n := c.unify(name, arguments)
	n.eval = func(s *Scope) datum {
		for i := range arguments {
			if v := arguments[i].eval(s); v.isValid() {
				return v
			}
		}
		return datum{}
	}
	return n
}

func (c *compiler) nullIf(name string, arguments []node) node {
	first := arguments[0]
	compare := order(c.unify(name, arguments).kind)
	if first.kind == boolean && arguments[0].kind == exact {
		arguments[0].kind = boolean // it is compared as 1 or 0, and stays what it is
	}
	return arguments[0].thenIn(arguments[0].kind, func(s *Scope, v datum) datum {
		if other := arguments[1].eval(s); other.isValid() && compare(v, other) == 0 {
			return datum{}
		}
		return v
	})
}

func (c *compiler) extreme(name string, arguments []node) node {
	n, better := c.unify(name, arguments), 1
	if name == "LEAST" {
		better = -1
	}
	compare := order(n.kind)
	n.eval = func(s *Scope) (best datum) {
		for i := range arguments {
			if v := arguments[i].eval(s); v.isValid() && (!best.isValid() || compare(v, best) == better) {
				best = v
			}
		}
		return best
	}
	return n
}

// argument checks an argument's kind.
func (c *compiler) argument(name string, n node, want kind) node {
	if n.kind != want && n.kind != null {
		n = c.fail(n.at, "%s needs %s here, but has %s", name, want, n.kind)
	}
	return c.convert(n, want)
}

// count is an argument that counts places or characters. Its values are cut to what no text or number exceeds.
func (c *compiler) count(name string, n node) node {
	if n.scale != 0 {
		n = c.fail(n.at, "%s needs an integer here", name)
	}
	return c.argument(name, n, exact).then(exact, func(v datum) datum {
		v = truncate(v)
		if v.big != nil {
			return whole(int64(v.big.Sign()) * math.MaxInt32)
		}
		return whole(min(max(v.n, -math.MaxInt32), math.MaxInt32))
	})
}

func (c *compiler) abs(name string, arguments []node) node {
	if arguments[0].kind == double {
		return arguments[0].then(double, func(v datum) datum { return fromFloat(math.Abs(v.float())) })
	}
	return c.argument(name, arguments[0], exact).then(exact, func(v datum) datum {
		if compareExact(v, whole(0)) < 0 {
			return negateExact(v)
		}
		return v
	})
}

func (c *compiler) round(name string, arguments []node) node {
	number, given := arguments[0], literal(exact, whole(0))
	if len(arguments) > 1 {
		given = arguments[1]
	}
	places := c.count(name, given)
	if number.kind == double {
		return both(double, number, places, func(v, p datum) datum { return nearestFloat(roundExact(shortestDecimal(v.float()), p.n)) })
	}
	n := both(exact, c.argument(name, number, exact), places, func(v, p datum) datum { return roundExact(v, p.n) })
	n.scale = number.scale
	if given.constant {
		n.scale = int(min(max(places.eval(nil).n, 0), placesMax))
		if number.scale != anyScale {
			n.scale = min(n.scale, number.scale)
		}
	}
	return n
}

func (c *compiler) changeCase(name string, arguments []node) node {
	change := unicode.ToUpper
	if name == "LOWER" {
		change = unicode.ToLower
	}
	return c.argument(name, arguments[0], text).thenIn(text, func(s *Scope, v datum) datum {
		grown := s.Text
		for _, r := range string(*v.text) {
			grown = utf8.AppendRune(grown, change(r))
		}
		return s.keep(grown)
	})
}

// trim takes spaces off both ends. As in SQL, it leaves tabs and line breaks.
func (c *compiler) trim(name string, arguments []node) node {
	return c.argument(name, arguments[0], text).thenIn(text, func(s *Scope, v datum) datum {
		return s.hold(bytes.TrimFunc(*v.text, func(r rune) bool { return unicode.Is(unicode.Zs, r) }))
	})
}

// substring counts characters from 1. As in DuckDB, a start below zero counts from the end, and a length below zero goes back.
func (c *compiler) substring(name string, arguments []node) node {
	start, length := c.count(name, arguments[1]), literal(exact, whole(math.MaxUint32))
	if len(arguments) > 2 {
		length = c.count(name, arguments[2])
	}
	return c.argument(name, arguments[0], text).thenIn(text, func(s *Scope, v datum) datum {
		from, count := start.eval(s), length.eval(s)
		first := from.n - 1
		if from.n < 0 {
			first = int64(utf8.RuneCount(*v.text)) + from.n
		}
		first, end := max(min(first, first+count.n), 0), max(first, first+count.n)
		rest := (*v.text)[offsetOf(*v.text, first):]
		return s.hold(rest[:offsetOf(rest, end-first)]).onlyIf(from.isValid() && count.isValid())
	})
}

// offsetOf gives the size of a text's first characters.
func offsetOf(text []byte, characters int64) (offset int) {
	for ; characters > 0 && offset < len(text); characters-- {
		_, size := utf8.DecodeRune(text[offset:])
		offset += size
	}
	return offset
}
