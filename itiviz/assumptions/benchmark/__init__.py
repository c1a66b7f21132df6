"""Measuring how well a method finds false assumptions in labelled questions, and saving that."""
