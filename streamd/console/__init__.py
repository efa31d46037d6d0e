"""The web page, and the process that serves it: one more client of the events and the control socket."""
