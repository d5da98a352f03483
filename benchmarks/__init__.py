"""The long runs behind the tables in docs/benchmarks.md."""
