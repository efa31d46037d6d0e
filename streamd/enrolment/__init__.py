"""Gathers a person's gaze, checks it, and keeps the store's templates current."""
