"""Finds crashes, leaked traces, broken promises of the schema and wrong answers in a GraphQL API.

What there is   endpoint finds the path and schema reads the schema; documents writes a request for a field.
Crashes         probing varies one argument at a time; oracles says what an answer admits to.
Logic           entities describes the API as the `logic` library's model, whose checks then run unchanged.
"""
