VARIANTS = [{"n_neighbors": 7}]
