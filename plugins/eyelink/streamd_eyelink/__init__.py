"""Live EyeLink trackers and EDF files for streamd."""
