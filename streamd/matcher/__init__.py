"""Turns movements into evidence, and evidence into log-likelihood ratios."""
