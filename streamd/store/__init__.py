"""Enrolments on disk."""
