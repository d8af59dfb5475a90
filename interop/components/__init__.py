"""Real systems for tests and benchmarks: each is fetched once, listens on loopback only, and is stopped after use."""
