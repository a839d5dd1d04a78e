"""What the API tools share: what a REST API has, and how to use it without touching what is not ours.

What there is   mapping yields `Operation`s, from a spec (discovery, documents, openapi, schemas), from
                several (merging) or from links (crawl).
What to send    samples and patterns yield ordinary `Case`s. A case names the tool's own objects and its tag
                by placeholder, so that it can be played again on fresh data.
Sending         stage makes those objects (resources) and holds every write to the rules in safety.
Judging         oracles name a symptom, unless judging excuses it. survey finds an ordinary request for each
                operation, on workers.
"""
