"""Fast feature extraction and dimensionality reduction, with scikit-learn's interface."""

from lowdim._runtime.report import show_config
from lowdim._runtime.settings import config_context

__version__ = "0.1.0"

__all__ = [
    "config_context",
    "show_config",
]
