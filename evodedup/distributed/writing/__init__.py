"""The outputs of a distributed run: folders of Parquet files, each written by the task that holds its rows."""
