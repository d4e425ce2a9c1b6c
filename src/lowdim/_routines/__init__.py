"""Arrays in, arrays out. Only this layer calls the hot loops."""
