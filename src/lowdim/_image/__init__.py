"""Features of stacks of images."""
