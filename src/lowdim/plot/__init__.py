"""Pictures of fitted models. Each function draws on a matplotlib Axes, a new one by default, and returns it.

This package needs the `plot` extra, and nothing else in lowdim imports matplotlib.
"""

from lowdim.plot._components import components
from lowdim.plot._convergence import convergence
from lowdim.plot._degrees import degrees
from lowdim.plot._embedding import embedding
from lowdim.plot._spectrum import spectrum
from lowdim.plot._topics import topics

__all__ = [
    "components",
    "convergence",
    "degrees",
    "embedding",
    "spectrum",
    "topics",
]
