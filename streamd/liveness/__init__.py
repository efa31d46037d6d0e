"""Whether someone is really there: challenges, and the check for a replayed enrolment."""
