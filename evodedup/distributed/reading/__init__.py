"""From files to partitions of cleaned records."""
