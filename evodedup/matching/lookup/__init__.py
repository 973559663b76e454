"""Looking single records up in a master list, in a time that hardly depends on its size.

A record and its few candidates are gathered into a small table of their own. That table is scored by the code that
scores a batch, with the counts of the whole list, and so gets the same probabilities.
"""
