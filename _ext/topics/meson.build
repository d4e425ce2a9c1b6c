modules += {
  'topics/collapsed': [both_types, every_tier],
}
