VARIANTS = [{}, {"n_landmarks": 30}]
