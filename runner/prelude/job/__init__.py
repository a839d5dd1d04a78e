"""One run, replay or command, and all that its sandboxes are given."""
