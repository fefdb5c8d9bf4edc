"""Measures QuCo on labelled answers, for `quco eval` and the benchmarks alike."""
