"""What estimators share: validation of data and parameters, and output naming."""
