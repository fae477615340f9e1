"""Reading users' rows, and writing files so that nothing is lost."""
