"""Joins the stages. Samples go in and results come out, with no I/O and no clock."""
