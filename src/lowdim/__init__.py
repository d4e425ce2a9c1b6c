"""Fast feature extraction and dimensionality reduction, with scikit-learn's interface."""

from lowdim._factorization.als import ALS
from lowdim._factorization.implicit_als import ImplicitALS
from lowdim._factorization.nmf import NMF
from lowdim._linear.cca import CCA
from lowdim._linear.direct_lda import DirectLDA
from lowdim._linear.fastica import FastICA
from lowdim._linear.lda import LinearDiscriminantAnalysis
from lowdim._linear.pca import PCA
from lowdim._linear.pls_canonical import PLSCanonical
from lowdim._linear.pls_regression import PLSRegression
from lowdim._linear.pls_svd import PLSSVD
from lowdim._linear.probabilistic_pca import ProbabilisticPCA
from lowdim._linear.truncated_svd import TruncatedSVD
from lowdim._manifold.geodesic import geodesic_distances
from lowdim._manifold.isomap import Isomap
from lowdim._neighbors.classifier import KNeighborsClassifier
from lowdim._neighbors.nearest import NearestNeighbors, kneighbors_graph
from lowdim._neighbors.pairwise import pairwise_distances, pairwise_kernels
from lowdim._neighbors.transformer import KNeighborsTransformer
from lowdim._runtime.report import show_config
from lowdim._runtime.settings import config_context

__version__ = "0.1.0"

__all__ = [
    "ALS",
    "CCA",
    "NMF",
    "PCA",
    "PLSSVD",
    "DirectLDA",
    "FastICA",
    "ImplicitALS",
    "Isomap",
    "KNeighborsClassifier",
    "KNeighborsTransformer",
    "LinearDiscriminantAnalysis",
    "NearestNeighbors",
    "PLSCanonical",
    "PLSRegression",
    "ProbabilisticPCA",
    "TruncatedSVD",
    "config_context",
    "geodesic_distances",
    "kneighbors_graph",
    "pairwise_distances",
    "pairwise_kernels",
    "show_config",
]
