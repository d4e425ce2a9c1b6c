VARIANTS = [{"n_components": 2}, {"n_components": 2, "weighting": "log-entropy"}]
