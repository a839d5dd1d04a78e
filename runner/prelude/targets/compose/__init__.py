"""A Compose file as the target. Prelude reads the file and starts its services itself.

Guarantees: the file is hostile. Only regular files beneath its folder are read, and nothing is mounted.
A variable has no source but `--env` and such files. No key gives a service more than an `image:` target
has, one that asks for more is refused, and no image is pulled or built.
"""
