"""Time and memory, side by side with the peers. Ratios are measured here, never in tests."""
