"""Ordering studies: plan, run, store, statistics, report."""
