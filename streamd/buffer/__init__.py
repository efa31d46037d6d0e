"""Holds a live source's samples until the pipeline is ready for them."""
