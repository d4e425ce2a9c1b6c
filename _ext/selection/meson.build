modules += {
  'selection/best_subset': [['float64'], every_tier],
  'selection/column_sums': [both_types, every_tier],
  'selection/entropy': [['float64'], every_tier],
  'selection/information': [['float64'], ['base']],
  'selection/rank_one': [['float64'], every_tier],
}
