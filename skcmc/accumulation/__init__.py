"""Evaluation in training loops: batch by batch, and over several processes."""
