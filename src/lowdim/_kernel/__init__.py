"""Maps into richer spaces: kernels, polynomials and networks."""
