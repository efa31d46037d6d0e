"""Locks the desktop when streamd no longer sees its owner."""
