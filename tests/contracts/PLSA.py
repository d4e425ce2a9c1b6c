VARIANTS = [{"n_components": 2}]
