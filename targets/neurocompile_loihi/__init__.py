"""The Loihi target: integer cores, run on an emulator."""
