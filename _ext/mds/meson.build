modules += {
  'mds/smacof': [both_types, every_tier],
  'mds/monotone': [['float64'], every_tier],
  'mds/ranks': [both_types, every_tier],
}
