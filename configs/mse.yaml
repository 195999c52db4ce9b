# Ordinary behavioural cloning. The policy always takes the demonstrations' mean action.
description: Mean squared error; acts on the mean alone
objective: {type: mse}
