from lowdim import LinearDiscriminantAnalysis

VARIANTS = [{"estimator": LinearDiscriminantAnalysis(), "max_degree": 2, "cv": 2}]
