"""What the benchmarks compare us with, each in the best form that we could give it."""
