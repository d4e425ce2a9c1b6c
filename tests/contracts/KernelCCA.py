VARIANTS = [{"n_components": 1, "return_y_scores": False}]
