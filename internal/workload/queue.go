package workload

import "math/bits"

// step is something that is due: an order reaches a stage, or a copy of that event is sent.
type step struct {
	at       int64
	happened int64 // the time inside the event
	order    int64
	stage    stage
	isCopy   bool
}

const (
	slotBits = 6
	slots    = 1 << slotBits
	// keptStepsMax is the largest slot whose memory is kept for reuse.
	keptStepsMax = 1024
)

// queue gives steps back in order of time. It is a radix heap: a step is filed under the highest
// base-64 digit in which its time differs from now. Unlike a binary heap of a million orders,
// it touches memory in sequence.
type queue struct {
	now    int64
	levels [64/slotBits + 1]struct {
		occupied uint64
		slots    [slots][]step
	}
}

// push adds a step, which must not be earlier than the last one popped.
func (q *queue) push(s step) {
	digit := uint(bits.Len64(uint64(s.at^q.now)|1)-1) / slotBits
	level, slot := &q.levels[digit], s.at>>(digit*slotBits)&(slots-1)
	level.slots[slot] = append(level.slots[slot], s)
	level.occupied |= 1 << slot
}

func (q *queue) pop() (step, bool) {
	for digit := 0; digit < len(q.levels); digit++ {
		level := &q.levels[digit]
		if level.occupied == 0 {
			continue
		}
		slot := bits.TrailingZeros64(level.occupied)
		steps := level.slots[slot]
		if last := len(steps) - 1; digit == 0 || last == 0 {
			// The slot's steps all have one time, the earliest.
			if level.slots[slot] = steps[:last]; last == 0 {
				level.occupied &^= 1 << slot
			}
			q.now = steps[last].at
			return steps[last], true
		}
		// Move to the slot's first moment, which files its steps under lower digits.
		level.occupied &^= 1 << slot
		if level.slots[slot] = steps[:0]; cap(steps) > keptStepsMax {
			level.slots[slot] = nil
		}
		q.now = steps[0].at &^ (1<<(digit*slotBits) - 1)
		for _, s := range steps {
			q.push(s)
		}
		digit = -1
	}
	return step{}, false
}
