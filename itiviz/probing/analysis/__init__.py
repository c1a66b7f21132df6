"""Reads results out of a study: one model's probes, fitted on one data set.

A probe is a classifier that tells true texts from false ones by one attention head's output.

These modules give projections for plots, the probes' output on a new text, comparisons between
studies, and the sentences and tables that report them.
"""
