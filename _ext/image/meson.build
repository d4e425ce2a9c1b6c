modules += {
  'image/image_products': [both_types, every_tier],
  'image/margin': [both_types, every_tier],
  'image/hog': [both_types, every_tier],
  'image/gabor': [both_types, every_tier],
  'image/harris': [both_types, every_tier],
  'image/hu': [['float64'], every_tier],
  # Rounding decides ties in these two, so every tier must round alike.
  'image/lbp': [['float64'], every_tier, ['-ffp-contract=off']],
  'image/column_sum': [['float64'], every_tier, ['-ffp-contract=off']],
}
