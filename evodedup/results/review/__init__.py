"""A workbook in which a colleague checks the doubtful pairs of a run."""
