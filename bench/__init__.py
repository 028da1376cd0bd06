"""Benchmarks. Run them from the root of the repository; none is part of the test suite."""
