"""Simulated people, for the demo and for tests. Their gaze supports no claim about accuracy."""
