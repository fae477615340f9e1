"""Reading English: from a question or a caption to the things that it names and its claims."""
