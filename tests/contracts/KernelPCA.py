VARIANTS = [
    {"n_components": 2},
    {"n_components": 2, "kernel": "rbf", "gamma": "median", "n_landmarks": 20},
]
