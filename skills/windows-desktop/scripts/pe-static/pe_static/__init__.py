"""Checks the header of a Windows program, which the image's `executable` module reads."""
