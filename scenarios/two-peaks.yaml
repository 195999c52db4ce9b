# At a gap of 6 sd the e-projection's best optimum has just moved from the centre to a peak.
# Try --set demonstrations.two_peaks.gap=5.
title: Two equal peaks
demonstrations:
  two_peaks: {gap: 6, sd: 1}
compare: [m-projection, e-projection]
