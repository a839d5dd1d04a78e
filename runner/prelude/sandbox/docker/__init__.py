"""The runtime for an engine that speaks Docker's API."""
