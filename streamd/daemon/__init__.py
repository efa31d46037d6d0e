"""The threads, timers and sockets round the pipeline."""
