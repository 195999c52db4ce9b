# When do cars cross a bridge? These are made-up figures for a morning and an evening peak. The
# m-projection expects most traffic at midday; the e-projection keeps the heavier peak.
title: Two rush hours
demonstrations:
  mixture:
    - {weight: 0.45, mean: 8, sd: 1}
    - {weight: 0.55, mean: 17, sd: 1.4}
unit: h
compare: [m-projection, e-projection, mixture-m-projection]
