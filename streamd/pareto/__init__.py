"""The generalized Pareto distribution (GPD) of the steps between samples inside saccades, after Lenz."""
