package cluster

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAssignmentIsEvenAndMovesOnlyWhatItMust(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		shards, members := 2+r.IntN(40), []member{{ID: "first"}}
		for generation := range int32(12) {
			i := r.IntN(len(members))
			if len(members) > 1 && r.IntN(3) == 0 {
				members = slices.Delete(members, i, i+1)
			} else {
				members = append(members, member{ID: fmt.Sprint(r.Uint64())})
			}
			had, couldStay, spare := map[string][]int{}, 0, shards%len(members)
			for _, m := range members {
				had[m.ID], couldStay = m.Open, couldStay+min(len(m.Open), shards/len(members))
				if len(m.Open) > shards/len(members) && spare > 0 {
					couldStay, spare = couldStay+1, spare-1
				}
			}
			p, stayed := newPlan(1, members, shards), 0
			members = p.Members
			for i := range members {
				m := &members[i]
				m.Open, m.Generation = p.shardsOf(i), generation
				if len(m.Open) < shards/len(members) || len(m.Open) > shards/len(members)+1 {
					t.Fatalf("seed %d: %v is uneven", seed, p.Owners)
				}
				stayed += len(slices.DeleteFunc(had[m.ID], func(shard int) bool { return p.Owners[shard] != i }))
			}
			if stayed != couldStay || slices.Contains(p.Owners, -1) {
				t.Fatalf("seed %d: in %v, %d shards stayed put, and %d could have", seed, p.Owners, stayed, couldStay)
			}
		}
	}
}

func TestWhoGetsAShardThatSeveralName(t *testing.T) {
	p := newPlan(1, []member{
		{ID: "restarted", Kept: []int{0, 4, 5}, Started: 3},
		{ID: "paused", Open: []int{0, 1}, Generation: 4},
		{ID: "running", Open: []int{0, 1}, Generation: 7},
		{ID: "outdated", Open: []int{2}, Generation: 7, Fingerprint: fingerprint{Shape: 1}, Started: 2},
	}, 6)
	var got []string
	for _, owner := range p.Owners {
		got = append(got, p.Members[owner].ID)
	}
	if want := []string{"running", "running", "paused", "paused", "restarted", "restarted"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
