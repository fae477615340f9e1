"""Finding the charts in a picture, and tying a chart's table to its print and colours."""
