VARIANTS = [{}, {"n_landmarks": 8}]
