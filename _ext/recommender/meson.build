modules += {
  'recommender/least_squares': [both_types, every_tier],
}
