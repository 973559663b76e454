"""From cells as they were typed to values that can be compared: kinds, meanings and cleaning rules."""
