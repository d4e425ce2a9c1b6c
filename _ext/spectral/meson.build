modules += {
  'spectral/ordering': [['float64'], ['base']],
  'spectral/structure': [['float64'], ['base']],
  'spectral/transposition': [both_types, ['base'], ['-ffp-contract=off']],
  'spectral/union_find': [['float64'], ['base']],
  'spectral/factor': [['float64'], every_tier],
  'spectral/chebyshev': [['float64'], every_tier],
  'spectral/patches': [['float64'], every_tier],
}
