"""Files and DataFrames in, cleaned columns and labels out."""
