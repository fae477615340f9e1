"""PDF files. `file` and `process` run in the caller's process, and PDFium in another.

That other process starts often, so its modules import neither NumPy nor pydantic.
"""
