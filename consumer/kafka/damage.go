package kafka

import (
	"errors"
	"fmt"
)

// damagedFetchesMax is how often in a row a batch is fetched before it is given up, since the network may be to blame.
const damagedFetchesMax = 5

var errNoRecords = errors.New("the broker sends no records, though the partition goes on; if this lasts, its log is damaged there: " +
	"make another replica the leader, or delete the rest of that segment with kafka-delete-records.sh and accept the loss")

// damage tracks the last unreadable batch of a partition: its offset, and how often it has been fetched.
type damage struct {
	at       int64
	fetches  int
	skipping bool // the offsets from lostFrom to before at have been given up, and more may follow
	lostFrom int64
}

func isDamage(err error) bool { return errors.Is(err, errCorrupt) || errors.Is(err, errOldFormat) }

// handleDamage takes the error, if any, of a cursor's fetch. If a batch stays unreadable, it gives a fatal error, or
// moves the cursor past the batch if that loss is accepted. Any other error that it gives is one to retry.
func (r *read) handleDamage(c *cursor, err error) error {
	d := &c.damage
	if d.skipping && (err == nil || c.next != d.at) {
		r.client.logLosses([]string{fmt.Sprintf("%s: offsets %d to %d could not be read", c, d.lostFrom, d.at-1)})
		*d = damage{}
	}
	if !isDamage(err) {
		return err
	}
	if d.at != c.next {
		*d = damage{at: c.next}
	}
	found := fmt.Errorf("%s: at offset %d %w", c, c.next, err)
	d.fetches++
	if d.fetches < damagedFetchesMax {
		return found
	}
	if c.next >= c.skipsBefore {
		return unreadableError(found)
	}
	if !d.skipping {
		r.client.logLosses([]string{found.Error()})
		d.skipping, d.lostFrom = true, c.next
	}
	c.next, c.epoch = max(c.next+1, c.pastDamage), 0
	d.at = c.next
	return nil
}

// pastDamage gives the offset of what follows the first batch in data, which is unreadable, or zero if data does not tell.
// That batch's own offsets may be wrong, so they are believed only if they end just where the partition does.
func pastDamage(data []byte, next, end int64) int64 {
	for rest := data; len(rest) >= atRecords; {
		size := atLeaderEpoch + batch(rest).int32At(atLength)
		if size < atRecords || size > int64(len(rest)) {
			break
		}
		if size == int64(len(data)) && batch(data).nextOffset() == end {
			return end
		}
		rest = rest[size:]
		if b, _ := cutBatch(rest); b != nil && b.baseOffset() > next && b.baseOffset() < end {
			return b.baseOffset()
		}
	}
	return 0
}

// unreadableError is the fatal error for a batch that cannot be read, with what to do about it.
func unreadableError(found error) error {
	remedy := "copy the records to another topic with a current client"
	if errors.Is(found, errCorrupt) {
		remedy = "make a replica with a good copy the leader"
	}
	return fatalf("%w; %s, or give up what cannot be read: start with `accrue run --accept-data-loss`", found, remedy)
}
