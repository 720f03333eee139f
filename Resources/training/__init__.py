"""The simulator and the training of the learned prior. See docs/auto.md."""
