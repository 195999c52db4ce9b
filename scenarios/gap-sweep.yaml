# As two peaks part, the m-projection widens smoothly. The e-projection jumps from the centre to
# one peak at a gap of 5.6 sd.
title: Two peaks move apart
demonstrations:
  two_peaks: {gap: 6, sd: 1}
compare: [m-projection, e-projection]
sweep:
  demonstrations.two_peaks.gap: {from: 3, to: 8, step: 0.1}
