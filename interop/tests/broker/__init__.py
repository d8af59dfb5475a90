"""Tests that share one Kafka broker."""
