"""Reads results out of a study, which is one model probed on one data set.

These modules give projections for plots, the probes' output on a new text, comparisons between
studies, and the sentences and tables that report them.
"""
