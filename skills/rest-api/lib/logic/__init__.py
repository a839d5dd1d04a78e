"""Finds the wrong answers that an API gives with status 200, whether it speaks REST or GraphQL.

What there is   A `model.Model`, which api-logic reads from a survey and graphql-sweep from a schema.
What to ask     fields and shapes learn how objects and lists behave; the *_checks files plan.
Judging         oracles, on session and listing. The same code runs here and in the repro script.
Order           inquiry gives related subjects turns and confirms each defect; findings writes it up,
                and coverage says what was reached.
"""
