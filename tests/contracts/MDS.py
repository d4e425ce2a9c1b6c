VARIANTS = [{}, {"metric_mds": False, "init": "random"}]
