"""Samples in; saccades and fixations out."""
