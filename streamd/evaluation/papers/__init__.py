"""The two papers' own methods, as baselines."""
