"""The constants of training, each with its reason. benchmarks/ablation.py measures what each is worth.

The rates of single meanings, such as how often two strangers share a postcode, are in knowledge/comparisons.toml.
"""

# Shares. These few serve every test of the form "in most rows", so that no test is tuned to one table.
FEW = 0.02
SOME = 0.1
MANY = 0.3
MOST = 0.6
NEARLY_ALL = 0.8

# The starting formula: log-odds that two rows are one entity rather than two related ones.
PROOF = 5.0  # of rows that agree in an identifying column and differ in no defining one; no column proves more
UNPROVEN = -1.0  # of rows that agree in no identifying column, such as two of a household without given names
DEFINING = 7.0  # the penalty for a difference in a defining column; one such difference outweighs PROOF
TELLING = 4.0  # the penalty for a difference in a telling column; it takes two to outweigh PROOF
INEXACT = 1.5  # taken off PROOF for a link whose names are not equal, so that conflicting words can veto it
ENOUGH_AGREEMENT = 0.7  # a name that agrees this much counts in full, as nicknames and abbreviations reach no more
# If duplicates have an extra word on one side at a rate r, they have one on both sides at about r squared. That gives
# a conflict the weight -2 log(r). A wrong merge is worse than a missed one, so the factor is 3.
CONFLICT = 3.0

# The starting formula: log-odds that two rows are one entity rather than two unrelated ones.
FEWEST_ENTITIES = 50  # assumed by the prior, as rows are no likelier to match because their table is small
RAREST_DUPLICATES = -2.5  # the largest penalty for a table with few duplicates; equal rows must still match there
COPIED = 2.0  # the bonus for rows that are equal in every column, which is commoner than the columns' rates predict
LEAD = 8.0  # the bonus for a link that is far ahead of its rivals, and the penalty for one that is far behind
FAR_AHEAD = 0.4  # the lead in similarity over the next best candidate that earns the whole bonus

# Adapting the starting formula to a table.
ROUNDS = 3  # of expectation maximisation; more rounds change next to nothing
PRIOR_RECORDS = 5  # a pseudo-count: in an estimated rate, the expected value weighs as much as this many records
EXTRA_WORD_PRIOR = 25  # the same for the rate of extra words, so that one loosely worded duplicate lifts no veto
FEWEST_RETYPED = 4  # records that show a column to be unrelated; a single pair may be a coincidence
LIKELY = 2.0  # the log-odds of a clear match, which is a probability of 0.88
RARE = 0.01  # a rate that chance or namesakes explain: of extra words, and of records repeated within a source
FEWEST_COLUMNS = 3  # with fewer, a repeated row cannot be told from a similar entity, so sources are only linked
PHRASE_WORDS = 1.5  # a column of unknown meaning with more words on average is compared word by word

# The pairs to learn from.
MOST_RECORDS = 8_000  # larger data is learned from a sample of this size, which keeps the time constant
NEIGHBOURS = 15  # candidates of a record in its own source; enough to connect a large entity
PARTNERS = 5  # candidates of a record in another source; enough for its partner and the rivals
SAMPLE_NEIGHBOURS, SAMPLE_PARTNERS = 25, 8  # more than those two, so that a sample holds what the pool would
MOST_HOLDERS = 2_000  # a value that more records hold is slow to follow into a sample, and leads to non-matches
FEWEST_TO_SHARE = 5  # columns; with fewer, two duplicates may well have no rare value in common
LEAST_SHARED_RARITY = 0.75  # to be followed into a sample; by chance, about one other record reaches a sum of 1
MOST_MATCHES, HARDEST_NON_MATCHES = 6_000, 2_000  # examples; more take longer and give the same formulas
DRAWN = 1_500  # random or synthetic pairs, which give a share to within about 0.01

# Learning from answers. Values are those of the Gaussian process, where 1 is a match in 84 of 100 cases.
FORMULA_TRUST = 0.7  # the prior probability that a formula without labels has read every column rightly
LABELLED_TRUST = 0.95  # the same for a formula that was learned from a labelled sample
SURE_ODDS = 3.0  # log-odds beyond which a formula that may have misread a column is hardly any surer
JOINED_MEAN, VETOED_MEAN = 1.5, -1.2  # the prior means of that formula's sure matches and of its vetoed pairs
LEAST_MEAN = 0.3  # the least distance of a prior mean from 0, so that without answers the formula stands
SURPLUS_SLOPE = 0.7  # lowers a vetoed pair's mean, for each unit of log-odds by which chance could explain it
ALIKE_SLOPE, USUALLY_ALIKE = 2.0, 0.7  # raises the mean with the whole records' similarity, above a usual duplicate's
CLEAN_SCALE = 2.5  # multiplies all values in a clean table, where a pattern all but decides its pairs
PATTERN_LENGTH = 1.3  # the kernel's length scale; two patterns that are opposite in one column correlate at 0.3
NARROW_TABLE = 4.0  # the least variance that the kernel's linear part is divided by, so few columns do not inflate it
OPINION_AXIS = 1.5  # the distance of an accepted pair from a refused one, where a differing column is 1
CLEAR_MARGIN = 0.2  # the lead in similarity that sets a link clearly apart from its best rival
MOST_ANSWERS = 200  # in the posterior, whose time grows with their cube; those that the formula predicts best go

# Learning a formula from pseudo-labels.
FEWEST_TO_EVOLVE = 15  # entities with duplicates; a formula would overfit fewer
ENOUGH_MATCHES = 100  # labelled duplicates, beside which pseudo-labels add nothing
CLEAR = 4.0  # the log-odds of a pseudo-label that is beyond doubt
MOST_MERGED, MOST_SPLIT = 0.03, 0.05  # an evolved formula may go against this share of the clear pseudo-labels
LOG_ODDS_SHRINKAGE = 0.7  # pseudo-labels are all yes or no, so a formula that is fitted to them is too sure
WRONG_MERGE = 2.0  # the cost of a wrong merge, in missed duplicates
MOST_EXCEPTIONS = 4  # of each sign, so that the formula stays readable
LOOK_ALIKE_WEIGHT = 30  # of all the synthetic look-alikes together, in pairs; little, so that real labels overrule them

# Learning a formula from labels.
THRESHOLDS = 0.45, 0.35, 0.25  # the range of a model's threshold; under 0.5, as average linkage dilutes a true match
F1_EXPONENT = 4  # training F1 overestimates test F1: hard data has about three times the errors of its examples
FOUND_WHEN_FAST = 0.95  # the share of matches that fast blocking keeps; clustering joins many of the rest
