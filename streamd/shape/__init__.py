"""Describes how each saccade and fixation moved, as fixed-length rows for the matcher's networks."""
