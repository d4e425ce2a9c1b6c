VARIANTS = [{}, {"affinity": "rbf", "gamma": 1e-4}]
