VARIANTS = [
    {"n_components": 3, "max_iter": 12},
    {"n_components": 3, "max_iter": 2, "learning_method": "online"},
]
