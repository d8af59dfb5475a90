package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

const limitsDefinition = `table: t
timezone: UTC
dimensions: {d: {path: dimension.csv, key: part}}
milestones: [{name: m, topic: in, time: at}]
columns:
  - {name: id, type: string, key: true}
  - {name: note, type: string, from: m}
  - {name: part, type: string, from: m}
  - {name: found, type: string, lookup: d, by: part}
partitions: [{name: part}]
`

// lines writes a file of numbered lines after a first one. Each is a format with the number as its argument.
type lines struct {
	first, each string
	count       int
}

func (l lines) write(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	_, _ = io.WriteString(w, l.first) // Flush reports it
	for i := range l.count {
		_, _ = fmt.Fprintf(w, l.each+"\n", i)
	}
	return errors.Join(w.Flush(), file.Close())
}

func events(count int, rest string) lines {
	return lines{each: `{"at":"2026-06-11 08:00:00",` + rest + "}", count: count}
}

// BenchmarkLimits backfills input at a size, at ten times that, and past the limit, and gives the process's CPU time and peak memory.
func BenchmarkLimits(b *testing.B) {
	repeat := strings.Repeat
	for _, limit := range []struct {
		name       string
		size, past int
		pastStatus int
		input      func(n int) (in, dimension lines)
	}{
		{"record bytes", 1_500_000, 300_000_000, exitFailed, func(n int) (in, dimension lines) {
			return events(max(1, min(10, 200_000_000/n)), `"id":%d,"note":"`+repeat("x", n)+`"`), dimension
		}},
		{"nesting", 19, 5_000_000, exitRejected, func(n int) (in, dimension lines) {
			return events(min(200_000, 40_000_000/n), `"id":%d,"x":`+repeat("[", n)+repeat("]", n)), dimension
		}},
		{"key bytes", 100, 10_000_000, exitRejected, func(n int) (in, dimension lines) {
			return events(min(100_000, 100_000_000/n), `"id":"`+repeat("k", n)+`%d"`), dimension
		}},
		{"partitions", 300, 1_000_000, exitFailed, func(n int) (in, dimension lines) { return events(n, `"id":%d,"part":%[1]d`), dimension }},
		{"dimension rows", 200_000, 0, 0, func(n int) (in, dimension lines) {
			return events(1, `"id":%d`), lines{each: "%d,value %[1]d", count: n}
		}},
		{"bad records", 0, 1_000_000, exitRejected, func(n int) (in, dimension lines) { return events(n, `"note":%d`), dimension }},
	} {
		for i, n := range []int{limit.size, 10 * limit.size, limit.past} {
			if n == 0 {
				continue
			}
			b.Run(fmt.Sprint(limit.name, "=", n), func(b *testing.B) {
				in, dimension := limit.input(n)
				dimension.first = "part,found\n"
				dir := b.TempDir()
				cmd := command(dir, "backfill", "in.jsonl")
				err := errors.Join(in.write(filepath.Join(dir, "in.jsonl")), dimension.write(filepath.Join(dir, "dimension.csv")),
					lines{first: limitsDefinition}.write(filepath.Join(dir, "accrue.yaml")))
				if err != nil {
					b.Fatal(err)
				}
				// A process inherits the peak memory of the one that starts it, so a shell stands between them.
				cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-c", "/usr/bin/time -f %M -o peak accrue backfill in.jsonl"}
				b.ResetTimer()
				said, err := cmd.CombinedOutput()
				if want := []int{0, 0, limit.pastStatus}[i]; statusOf(err) != want {
					b.Fatalf("got %v, want status %d: %.500s", err, want, said)
				}
				b.StopTimer()
				b.ReportMetric((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), "cpu-s")
				b.ReportMetric(peakMiB(b, filepath.Join(dir, "peak")), "peak-MiB")
			})
		}
	}
}

// peakMiB reads the last word of what GNU time wrote.
func peakMiB(b *testing.B, path string) float64 {
	text, err := os.ReadFile(path)
	words := strings.Fields(string(text))
	if err != nil || len(words) == 0 {
		b.Fatal("GNU time is needed: ", err)
	}
	kib, err := strconv.ParseFloat(words[len(words)-1], 64)
	if err != nil {
		b.Fatal(err)
	}
	return kib / 1024
}
