"""OpDSL: structured ops written as index expressions."""
