VARIANTS = [{"n_components": 2}, {"n_components": 2, "beta_loss": "kullback-leibler"}]
