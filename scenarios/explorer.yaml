# `policyfit exact explorer --out DIR` writes a page with the reverse-KL landscape and a slider for
# the gap. Optima appear on the peaks at 4.82 and become the best at 5.60.
title: The reverse-KL landscape of two peaks
demonstrations:
  two_peaks: {gap: 6, sd: 1}
sweep:
  demonstrations.two_peaks.gap: {from: 2.5, to: 8.5, step: 0.1}
marks: [3, 5, 6, 8]  # The slider gets a button for each.
