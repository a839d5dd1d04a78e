"""The knowledge base: a git repository of Skills that runs add to and a team shares.

The commit on the installation's own branch is the truth, and the folder only a copy of it for people.
Whatever a remote sends is data: git never checks it out, and nothing in it runs on the host.

`lessons`, `layout`, `library`, `tools`, `pages`, `edits`, `merging` and `privacy` decide, with no I/O.
`git`, `repository`, `worktree`, `base` and `sharing` act, and block while they do.
"""
