"""Which value belongs to which key, in any language and with no question.

Lines are cut wherever a key or a value might end (`pieces`), each piece is linked to its
neighbours (`graph`), a fitted network judges the links (`network`), and the likely readings of
each key (`readings`) become entries (`entries`).
"""

from moce.documents.forms.entries import Entry

__all__ = ["Entry"]
