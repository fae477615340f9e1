"""From files to the scenes of a question, and from an answer back to the pages that it cites."""
