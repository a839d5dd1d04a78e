"""Takes secrets out of text. Everything that Prelude stores, prints or shares goes through a `Redactor`.

redactor  What a run knows to be secret, and the one way in.
issued    Keys and tokens that are known by their form, from a maintained scanner.
labelled  Values that the text itself calls a password, a key or a cookie.
mention   Whether what follows such a label is a secret, or more of a sentence.
literals  In a script, tells a value that was written out from a variable.
escapes   Reads text through URL, HTML and backslash escapes.
words     Tells a word that was made up or generated from an ordinary one.
"""

from prelude.project.redaction.redactor import MARK, Redactor

__all__ = ["MARK", "Redactor"]
