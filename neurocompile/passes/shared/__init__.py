"""What passes are built from. Nothing in here is a pass."""
