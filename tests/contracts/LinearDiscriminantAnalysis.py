VARIANTS = [{}, {"solver": "eigen", "shrinkage": 0.1}]
