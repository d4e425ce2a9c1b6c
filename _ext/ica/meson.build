modules += {
  'ica/fastica': [both_types, every_tier],
  'ica/centred_rows': [['float64'], every_tier],
}
