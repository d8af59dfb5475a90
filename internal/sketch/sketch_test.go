package sketch

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestEveryNumberLiesInItsBucket(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100_000 {
		n := random.Int64N(1<<random.IntN(53)) * int64(1-2*random.IntN(2))
		least, most := leastIn(bucketOf(n)), leastIn(bucketOf(n)+1)-1
		if n < least || n > most || float64(most-least) > math.Abs(float64(n))/100 {
			t.Fatalf("%d is in the bucket from %d to %d", n, least, most)
		}
	}
	if bucketOf(math.MinInt64) != -bucketOf(magnitudeMax) {
		t.Error("the least number is not in the first bucket")
	}
}

func TestQuantilesAreWithinOnePercentHoweverTheNumbersAreSplit(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 2))
		numbers, parts := make([]int64, 1+random.IntN(1<<random.IntN(13))), make([]Sketch, 1+random.IntN(20))
		middle, spread := 15*random.Float64(), 3*random.Float64()
		var whole, merged Sketch
		for i := range numbers {
			numbers[i] = int64(math.Exp(middle + spread*random.NormFloat64()))
			if random.IntN(50) == 0 {
				numbers[i] = -random.Int64N(2e9)
			}
			whole.Add(numbers[i])
			parts[random.IntN(1+random.IntN(len(parts)))].Add(numbers[i])
		}
		for i := range parts {
			merged.Merge(&parts[i])
		}
		slices.Sort(numbers)
		for _, q := range []float64{0, 0.01, 0.5, 0.95, 1} {
			rank, fraction := math.Modf(q * float64(len(numbers)-1))
			below, above := float64(numbers[int(rank)]), float64(numbers[min(int(rank)+1, len(numbers)-1)])
			want, allowed := below+fraction*(above-below), max(math.Abs(below), math.Abs(above))/100
			if len(numbers) <= ExactMax {
				allowed = 0
			}
			if got := merged.Quantile(q); got != whole.Quantile(q) || math.Abs(got-want) > allowed || merged.Count() != int64(len(numbers)) {
				t.Fatalf("seed %d: quantile %v of %d numbers is %v merged and %v whole, want %v", seed, q, len(numbers), got, whole.Quantile(q), want)
			}
		}
	}
}

func TestRemovingUndoesAddingOrSaysThatItCannot(t *testing.T) {
	for _, c := range []struct {
		kept, removed int64
		isPrecise     bool
	}{{100, ExactMax - 100, true}, {ExactMax + 1, 500, true}, {ExactMax, 1, false}} {
		var got, want Sketch
		for n := range c.kept + c.removed {
			got.Add(n * n)
		}
		for n := range c.kept + c.removed {
			if n < c.removed {
				got.Remove(n * n)
			} else {
				want.Add(n * n)
			}
		}
		if got.HasFullPrecision() != c.isPrecise || got.Count() != c.kept || c.isPrecise && got.Quantile(0.5) != want.Quantile(0.5) {
			t.Errorf("%+v: %d numbers have the median %v, want %v", c, got.Count(), got.Quantile(0.5), want.Quantile(0.5))
		}
	}
}
