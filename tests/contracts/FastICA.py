VARIANTS = [{}, {"algorithm": "deflation", "fun": "exp"}]
