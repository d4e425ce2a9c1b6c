modules += {
  'recommender/least_squares': [both_types, every_tier],
  'recommender/top_products': [both_types, every_tier],
}
