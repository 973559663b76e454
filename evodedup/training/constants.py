"""The numbers of the starting formula, each with its reason. Those of single meanings are in comparisons.toml."""

# Log-odds against relatives.
PROOF = 5.0
"""Of two rows that agree in an identifying column and differ in no defining one. No single column proves more."""
UNPROVEN = -1.0  # if no identifying column agrees, as for two of a household with no given name
DEFINING = 7.0  # the veto of a difference in a defining column; one outweighs PROOF
TELLING = 4.0  # the veto of a difference in a telling column; it takes two to outweigh PROOF
INEXACT = 1.5  # taken off PROOF for a link whose names are not equal, so that a conflict of words can veto it
ENOUGH_AGREEMENT = 0.7  # a name that agrees so far counts in full, since nicknames and abbreviations reach no more
CONFLICT = 3.0
"""If duplicates hold a stray word on one side at a rate r, they do so on both at about r squared, which would give a
conflict the weight -2 log(r). A wrong merge is worse than a missed one, so it is -3 log(r)."""

# Log-odds against strangers.
FEWEST_ENTITIES = 50  # the prior assumes at least so many: rows are no likelier to match because their table is small
RAREST_DUPLICATES = -2.5  # the most that a lack of other duplicates takes off; equal rows must match all the same
COPIED = 2.0  # for rows that are equal in every column, which is commoner than the columns' own rates predict
LEAD = 8.0  # for a link that is far ahead of its rivals, and against one that is far behind
FAR_AHEAD = 0.4  # in similarity, over the next best candidate

# Shares. A few named ones serve all the tests, so that none is tuned for one table.
FEW = 0.02
SOME = 0.1
MANY = 0.3
MOST = 0.6
NEARLY_ALL = 0.8

# Counting.
ROUNDS = 3  # of expectation maximisation; more change next to nothing
PRIOR_RECORDS = 5  # a pseudo-count: when a rate is counted, its expected value weighs as much as so many records
STRAY_PRIOR = 25  # the same for stray words, in matches: one loosely worded duplicate must not lift a veto
RAREST_STRAY = 0.01  # added to the rate of stray words, which keeps the weight of a conflict finite
FEWEST_RETYPED = 4  # records; one pair may be a coincidence
DRAWN = 2_000  # random pairs, to count how often strangers' amounts or positions are near
LIKELY = 2.0  # the log-odds of a clear match, a probability of 0.88
FEWEST_COLUMNS = 3  # with fewer, several sources are only linked: a repeat cannot be told from a sibling
REPEATS_ITSELF = 0.01  # the share of a source's records with a clear duplicate in it; fewer may be namesakes
MOST_SHOWN = 4  # columns that the kind does not list; more are printed as one, and no result changes
PHRASE_WORDS = 1.5  # on average; a column of unknown meaning with more holds phrases, and is compared word by word
