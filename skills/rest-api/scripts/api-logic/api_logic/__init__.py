"""Runs the checks of the `logic` library on a REST API. reading turns a survey of it into their model."""
