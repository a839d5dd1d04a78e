"""The host signs in, and stays signed in, so that a sandbox needs only a placeholder.

Guarantees: a password goes only to the URL that the scope names for it, and a session only where the
scope lets it go, whatever a form, a spec or a redirect says; each request of the host's passes the
job's gate; a request without a placeholder gets nothing; a token is hidden from the sandboxes before it
is used; failed sign-ins are few.

Without I/O, `tokens`, `cookies`, `forms`, `spec` and `saved` read what a target or a browser gives,
`grant` puts a session on a request, and `attempts` and `renewal` decide when to sign in. `password` and
`oauth` sign in through `client`, and `store` keeps what a person's sign-in gave. `session` holds one
user's session and `ticket` uses it for one request, `aliases` hides those that a sandbox starts itself,
and `sign_ins` has all of a job's. `trial` is `prelude scope check --login`.
"""
