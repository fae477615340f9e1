"""A page's text and tables from GOT-OCR2, which writes them as markup with no boxes."""
