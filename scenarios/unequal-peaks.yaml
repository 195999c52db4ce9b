# The m-projection leans towards the heavier peak, into the obstacle. The e-projection takes it.
title: Most drivers go left
demonstrations:
  mixture:
    - {weight: 0.7, mean: -20, sd: 5}
    - {weight: 0.3, mean: 20, sd: 5}
unit: deg
collision: {between: [-5, 5]}
compare: [m-projection, e-projection]
