"""Builds a matcher model from a labelled corpus."""
