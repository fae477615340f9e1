"""Finding the tables that pages print."""

from moce.documents.tables.find import find_grids
from moce.documents.tables.overleaf import continues, document_grids, join

__all__ = ["continues", "document_grids", "find_grids", "join"]
