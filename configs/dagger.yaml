# The policy drives, the scripted driver labels the states that it visits, and it trains again. It
# uses as many labels in all as there are demonstrations, so it compares fairly with cloning.
description: Maximum likelihood with DAgger; learns from its own mistakes
base: m-projection
training:
  dagger: {rounds: 4, labels: auto}
