"""From a stream of evidence to `unknown`, `accepted` or `rejected`."""
