// Package consumer reads Kafka topics and files, and hands on batches of updates, rejects and positions.
// Every record that it reads is counted as applied, skipped or rejected. It keeps no state of its own.
package consumer
