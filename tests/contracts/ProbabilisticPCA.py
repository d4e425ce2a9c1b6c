VARIANTS = [{"n_components": 1}]
