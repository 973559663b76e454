"""Looking single records up in a master list, in a time that hardly depends on its size.

A query and its few candidates are copied into a small table. The batch scoring code scores that table, using the token
frequencies of the whole list, so a lookup gives the same probabilities as a batch run.
"""
