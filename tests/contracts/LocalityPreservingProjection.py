VARIANTS = [{}, {"supervised": True}]
