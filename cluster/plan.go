// Package cluster shares a table's shards among processes. Each is a router, which decodes some source partitions and
// sends the updates through an internal topic, and an owner, which runs the engine for some shards.
//
// Kafka's consumer group says who takes part. Each of its generations is a session with one plan, and starts again from
// the offsets that every shard has published. So nothing in flight need outlast a session, and the remedy for any doubt
// is to join again. Safety never rests on the group: the manifests' claims keep an old owner out.
package cluster

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/gob"
	"errors"
	"fmt"
	"slices"

	"github.com/accrue-stream/accrue/intake"
)

// member is what an instance tells the group of itself.
type member struct {
	ID string
	// Joins counts the joins. If the metadata were unchanged, Kafka would return the current generation instead of starting one.
	Joins int
	// Address is where it answers, and Seal shows that it knows the token.
	Address string
	Seal    []byte
	Started int64
	// Only instances with the same Fingerprint can work together.
	Fingerprint fingerprint
	AcceptsLoss bool
	// Open are the shards that it has been running since Generation, and Kept those that it has a state folder for.
	Open, Kept []int
	Generation int32
}

// fingerprint holds a hash of the shape and the wire version, and one of the topics' names.
type fingerprint struct {
	Shape  uint64
	Topics uint32
}

// plan is the leader's assignment for a session.
type plan struct {
	Session     uint64
	Fingerprint fingerprint
	// Members take part. Any others stand by.
	Members []member
	// Owners has, for each shard, an index of Members.
	Owners []int
	// Starts are where each source partition is read from, and Ends where the session begins in the internal topic.
	Starts, Ends []intake.Offset
	// AcceptsLoss lets routers skip records that Kafka no longer has. Lost says that Starts skips some.
	AcceptsLoss, Lost bool
	// Failure is why no one can go on.
	Failure string
}

// routerOf gives the index of the member that reads a partition of Starts.
func (p *plan) routerOf(start int) int { return start % len(p.Members) }

func (p *plan) shardsOf(member int) (shards []int) {
	for shard, owner := range p.Owners {
		if owner == member {
			shards = append(shards, shard)
		}
	}
	return shards
}

// newPlan divides the shards among those members that have the definition of the one that started last.
func newPlan(session uint64, members []member, shards int) *plan {
	newest := slices.MaxFunc(members, func(a, b member) int { return cmp.Compare(a.Started, b.Started) })
	p := &plan{Session: session, Fingerprint: newest.Fingerprint}
	for _, m := range members {
		if m.Fingerprint == p.Fingerprint {
			p.Members, p.AcceptsLoss = append(p.Members, m), p.AcceptsLoss || m.AcceptsLoss
		}
	}
	// An instance that was paused still lists shards that have moved since, so members of later generations choose first.
	slices.SortFunc(p.Members, func(a, b member) int { return cmp.Or(cmp.Compare(b.Generation, a.Generation), cmp.Compare(a.ID, b.ID)) })
	p.Owners = assign(p.Members, shards)
	for i := range p.Members {
		p.Members[i].Open, p.Members[i].Kept = nil, nil
	}
	return p
}

// assign gives each member as many shards as any other, give or take one, and moves as few as that allows.
func assign(members []member, shards int) []int {
	const nobody = -1
	owners, counts, all := slices.Repeat([]int{nobody}, shards), make([]int, len(members)), make([]int, shards)
	for shard := range all {
		all[shard] = shard
	}
	each, spare := shards/len(members), shards%len(members)
	for _, wanted := range []func(member) []int{
		func(m member) []int { return m.Open }, func(m member) []int { return m.Kept }, func(member) []int { return all },
	} {
		for i, m := range members {
			for _, shard := range wanted(m) {
				if shard < 0 || shard >= shards || owners[shard] != nobody || counts[i] > each || counts[i] == each && spare == 0 {
					continue
				}
				owners[shard], counts[i] = i, counts[i]+1
				if counts[i] > each {
					spare--
				}
			}
		}
	}
	return owners
}

// pack encodes a member or a plan. Kafka stores the plan once for each member, all in one record, so it is compressed.
func pack(v any) ([]byte, error) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	err := errors.Join(gob.NewEncoder(w).Encode(v), w.Close())
	return packed.Bytes(), err
}

func unpack[T any](packed []byte) (v T, err error) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		err = gob.NewDecoder(r).Decode(&v)
	}
	if err != nil {
		return v, fmt.Errorf("a member of the consumer group is not an accrue that this one can work with: %w", err)
	}
	return v, nil
}
