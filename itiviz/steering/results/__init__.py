"""Evaluations' results: their types, their files, and their words and tables."""
