package table

import "fmt"

// Place says where a rejected record came from.
func (r *Reject) Place() string {
	if _, offset, partition, ok := r.Position.Kafka(); ok {
		return fmt.Sprintf("%s/%d offset %d", r.Topic, partition, offset)
	}
	return fmt.Sprintf("%s:%d", r.File, r.Position.Offset)
}
