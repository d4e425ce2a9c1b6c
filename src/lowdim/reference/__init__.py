"""Short NumPy and SciPy definitions of what the hot loops compute."""

__all__: list[str] = []
