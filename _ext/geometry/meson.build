modules += {
  # Neighbours are ranked by these sums, so every tier must round them alike.
  'geometry/keys': [['float64'], every_tier, ['-ffp-contract=off']],
  'geometry/direct': [['float64'], every_tier, ['-ffp-contract=off']],
  'geometry/panels': [both_types, every_tier],
  'geometry/pairwise': [both_types, every_tier],
  'geometry/sparse_keys': [['float64'], every_tier, ['-ffp-contract=off']],
  'geometry/nearest': [both_types, every_tier],
  'geometry/cells': [both_types, every_tier],
  'geometry/leaves': [['float32'], every_tier],
  'geometry/pruned': [['float32'], every_tier],
  'geometry/scan': [['float32'], every_tier],
  'geometry/kdtree': [['float64'], every_tier],
  'geometry/geodesic': [both_types, every_tier],
  'geometry/scaling': [['float64'], every_tier],
}
