"""Builds and stores studies. A study is a probe for every attention head of one model.

A probe is a classifier that tells a data set's true texts from its false ones by one head's output.
"""
