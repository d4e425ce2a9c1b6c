VARIANTS = [{"n_neighbors": 7}, {"n_neighbors": 7, "method": "modified"}]
