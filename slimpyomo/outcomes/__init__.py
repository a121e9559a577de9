"""What a card predicts. Each kind of outcome is one file, which owns its labels, its outputs and its measures."""
