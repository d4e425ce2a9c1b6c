VARIANTS = [{}, {"metric": "manhattan", "n_landmarks": 8}]
