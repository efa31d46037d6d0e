"""Where gaze comes from. Whatever the source, it leaves here as seconds and degrees."""
