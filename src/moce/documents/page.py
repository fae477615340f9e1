"""What a page prints, without its pixels."""

from moce.evidence.page import Page

__all__ = ["Page"]
