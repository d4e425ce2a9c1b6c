VARIANTS = [{"n_components": 2}, {"n_components": 2, "whiten": True, "standardize": True}]
