package kafka

import "strings"

// nearest gives the topic whose name shares the largest part of its letter pairs with a missing one, or "" if none
// shares enough. Unlike a count of edits, this also finds a name that lacks a prefix such as "prod.shop.".
func nearest(missing string, topics []string) string {
	wanted := letterPairs(missing)
	best, bestShare := "", 0.6
	for _, topic := range topics {
		pairs, shared := letterPairs(topic), 0
		for pair := range pairs {
			if wanted[pair] {
				shared++
			}
		}
		share := 2 * float64(shared) / float64(len(pairs)+len(wanted))
		if strings.HasSuffix(topic, "."+missing) {
			share = 1
		}
		if share > bestShare {
			best, bestShare = topic, share
		}
	}
	return best
}

func letterPairs(name string) map[string]bool {
	name = " " + strings.ToLower(name) + " "
	pairs := map[string]bool{}
	for i := range len(name) - 1 {
		pairs[name[i:i+2]] = true
	}
	return pairs
}
