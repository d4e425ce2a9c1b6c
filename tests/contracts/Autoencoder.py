VARIANTS = [{"hidden_layer_sizes": (5,), "max_iter": 3}]
