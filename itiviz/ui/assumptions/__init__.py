"""The Assumptions page. Benchmark borrows its method controls and cards."""
