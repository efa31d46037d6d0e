"""The oculomotor plant: its equations, its fit to a saccade, and a stream's running estimate."""
