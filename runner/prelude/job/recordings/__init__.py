"""Turns recorded requests into an OpenAPI document. No sandbox ever gets the recording itself.

The document is built anew from methods, paths, names, and the values that `withholding` has passed. It names
no host, so nothing in a recording can lead anywhere.

postman, har  Read a file into `Example`s (examples), and tell `withholding` of the secrets beside them.
bodies        Reads a request's body into fields.
withholding   Judges which names and values may be secret.
placing       Decides which of a recording's hosts is the target.
templates     Finds the ids in a path.
document      Writes the operations, with the schemas that `inference` draws from their values.
"""
