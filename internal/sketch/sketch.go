// Package sketch estimates the quantiles of integers, in memory that does not grow with their count.
// Sketches merge without loss: the answers depend on the numbers alone, however they were split up or ordered.
package sketch

import (
	"math"
	"math/bits"
	"slices"
)

const (
	// ExactMax is how many numbers a sketch keeps as they are. Past it, they are counted in buckets.
	ExactMax = 256
	// Each power of two is cut into this many buckets, so an estimate is off by less than 1% of the number.
	bucketsPerOctave = 100
	// A larger number counts as this one, which leaves the arithmetic room.
	magnitudeMax = 1 << 52
)

// Sketch is a histogram whose buckets widen with the size of their numbers. The zero Sketch is empty.
type Sketch struct {
	// counts are those of the buckets from first on. Until there are any, exact has the numbers.
	counts []uint32
	first  int
	exact  []int64
}

// bucketOf numbers the buckets in order of their numbers. Zero has one to itself.
func bucketOf(n int64) int {
	if n == 0 {
		return 0
	}
	magnitude := uint64(max(n, -n)) // also right for the least int64
	magnitude = min(magnitude, magnitudeMax)
	octave := bits.Len64(magnitude) - 1
	bucket := 1 + (octave-1)*bucketsPerOctave + int(magnitude*bucketsPerOctave>>octave)
	if n < 0 {
		return -bucket
	}
	return bucket
}

// leastIn gives the least number that is in a bucket or a later one.
func leastIn(bucket int) int64 {
	switch {
	case bucket == 0:
		return 0
	case bucket < 0:
		return 1 - leastIn(1-bucket)
	}
	octave, step := (bucket-1)/bucketsPerOctave, int64(bucket-1)%bucketsPerOctave
	return ((bucketsPerOctave+step)<<octave + bucketsPerOctave - 1) / bucketsPerOctave
}

// Add counts a number.
func (s *Sketch) Add(n int64) {
	if s.counts == nil && len(s.exact) < ExactMax {
		s.exact = append(s.exact, n)
		return
	}
	bucket := bucketOf(n)
	if uint(bucket-s.first) >= uint(len(s.counts)) {
		s.cover(bucket, bucket+1)
	}
	s.counts[bucket-s.first]++
}

// Remove takes out a number that has been added.
func (s *Sketch) Remove(n int64) {
	if s.counts != nil {
		s.counts[bucketOf(n)-s.first]--
		return
	}
	at := slices.Index(s.exact, n)
	s.exact = slices.Delete(s.exact, at, at+1)
}

// HasFullPrecision is false once Remove has left so few numbers that a new sketch would keep them as they are.
func (s *Sketch) HasFullPrecision() bool { return s.counts == nil || s.Count() > ExactMax }

// cover makes room for the buckets from first to before end, and moves the exact numbers into buckets.
func (s *Sketch) cover(first, end int) {
	const spare = 32 // so that a range that creeps outwards is seldom copied
	if s.counts != nil {
		first, end = min(first, s.first), max(end, s.first+len(s.counts))
	}
	for _, n := range s.exact {
		first, end = min(first, bucketOf(n)), max(end, bucketOf(n)+1)
	}
	if end-first == len(s.counts) {
		return
	}
	counts := make([]uint32, end-first+2*spare)
	if s.counts != nil {
		copy(counts[s.first-first+spare:], s.counts)
	}
	s.counts, s.first = counts, first-spare
	for _, n := range s.exact {
		counts[bucketOf(n)-s.first]++
	}
	s.exact = nil
}

// Merge adds the numbers of another sketch, which it only reads.
func (s *Sketch) Merge(other *Sketch) {
	for _, n := range other.exact {
		s.Add(n)
	}
	if other.counts == nil {
		return
	}
	s.cover(other.first, other.first+len(other.counts))
	own := s.counts[other.first-s.first:]
	for i, count := range other.counts {
		own[i] += count
	}
}

// Count gives how many numbers have been added.
func (s *Sketch) Count() int64 {
	total := int64(len(s.exact))
	for _, count := range s.counts {
		total += int64(count)
	}
	return total
}

// Bytes is about how much memory the sketch holds.
func (s *Sketch) Bytes() int { return 56 + 4*cap(s.counts) + 8*cap(s.exact) }

// Quantile is SQL's percentile_cont, for q from 0 to 1. The sketch must not be empty.
func (s *Sketch) Quantile(q float64) float64 {
	ranked := s.estimate
	if s.counts == nil {
		sorted := slices.Sorted(slices.Values(s.exact))
		ranked = func(rank int64) float64 { return float64(sorted[rank]) }
	}
	rank, fraction := math.Modf(q * float64(s.Count()-1))
	below := ranked(int64(rank))
	if fraction == 0 {
		return below
	}
	return below + fraction*(ranked(int64(rank)+1)-below)
}

// estimate gives the number of a rank, from zero. It takes a bucket's numbers to be evenly spread, so that
// two sketches that differ a little do not tie.
func (s *Sketch) estimate(rank int64) float64 {
	bucket := s.first
	for _, count := range s.counts {
		if rank < int64(count) {
			break
		}
		rank, bucket = rank-int64(count), bucket+1
	}
	least, most := leastIn(bucket), leastIn(bucket+1)-1
	return float64(least) + float64(most-least)*(float64(rank)+0.5)/float64(s.counts[bucket-s.first])
}
