"""Libraries of structured ops."""
