"""The constants of training, each with its reason. benchmarks/ablation.py measures the effect of each.

Rates for one type of column, such as how often two strangers share a postcode, are in knowledge/comparisons.toml.
"""

# Generic thresholds for shares. All tests of the form "in most rows" use these, so that none is tuned to one table.
FEW = 0.02
SOME = 0.1
MANY = 0.3
MOST = 0.6
NEARLY_ALL = 0.8

# The starting formula's log-odds of a match against "relatives" (different entities that share much, such as twins).
SURE_MATCH = 5.0  # the log-odds if an identifying column agrees and no defining column differs; also the maximum
UNIDENTIFIED = -1.0  # the log-odds if no identifying column agrees, as for two household members without given names
DEFINES_PENALTY = 7.0  # for a difference in a column with the role "defines"; one is enough to outweigh SURE_MATCH
TELLS_PENALTY = 4.0  # for a difference in a column with the role "tells"; two are needed to outweigh SURE_MATCH
INEXACT = 1.5  # without an exact name match, cap a link's log-odds at SURE_MATCH - INEXACT, so conflicts can veto it
ENOUGH_AGREEMENT = 0.7  # the name similarity that counts as full agreement; nicknames and abbreviations reach only this
# If a duplicate has an extra word on one side at rate r, both sides have one (a conflict) at about r^2, which gives a
# penalty of -2 log(r). The factor is raised from 2 to 3, since a wrong merge is worse than a missed one.
CONFLICT = 3.0

# The starting formula's log-odds of a match against "strangers" (unrelated entities).
FEWEST_ENTITIES = 50  # the prior assumes at least this many entities, so that rows of a tiny table do not match easily
RAREST_DUPLICATES = -2.5  # a floor on the log-odds that a record has a duplicate, so that equal rows still match
COPIED = 2.0  # the bonus for rows equal in every column, since exact copies are commoner than independence predicts
LEAD = 8.0  # the bonus for a link that is far ahead of its rivals, and the penalty for one that is far behind
FAR_AHEAD = 0.4  # the lead in similarity over the next best candidate that earns the whole bonus

# Adapting the starting formula to a table.
ROUNDS = 3  # rounds of expectation maximisation; more change almost nothing
PRIOR_RECORDS = 5  # the pseudo-count, in records, that smooths an estimated rate towards its expected value
EXTRA_WORD_PRIOR = 25  # pseudo-count for how often duplicates have an extra word; high, so an outlier lifts no veto
FEWEST_RETYPED = 4  # a column's role is tested only if this many records have a clear duplicate; fewer may be chance
LIKELY = 2.0  # the log-odds of a clear match, which is a probability of 0.88
RARE = 0.01  # a baseline rate, due to chance or namesakes, of extra words and of duplicates within a source
FEWEST_COLUMNS = 3  # with fewer columns, duplicates within a source look like similar entities, so only link sources
PHRASE_WORDS = 1.5  # an unrecognised column is compared word by word if its values average more words than this

# The pairs to learn from.
MOST_RECORDS = 8_000  # larger data is learned from a sample of this size, which keeps the time constant
NEIGHBOURS = 15  # nearest neighbours per record if any source is deduplicated; enough to connect a large entity
PARTNERS = 5  # nearest neighbours per record if sources are only linked; enough for the match and its rivals
SAMPLE_NEIGHBOURS, SAMPLE_PARTNERS = 25, 8  # NEIGHBOURS and PARTNERS for subsampling; higher, to lose no candidate
MOST_HOLDERS = 2_000  # sampling ignores values held by more records than this: they are slow, and lead to non-matches
FEWEST_TO_SHARE = 5  # with fewer columns, duplicates may share no rare value, so sample by nearest neighbours
LEAST_SHARED_RARITY = 0.75  # a record joins the sample if its shared values' rarities sum to this; chance reaches 1
MOST_MATCHES, HARDEST_NON_MATCHES = 6_000, 2_000  # roughly how many examples of each to keep; more only take longer
DRAWN = 1_500  # the number of random or synthetic pairs to draw; enough to estimate a share to about 0.01

# Learning from answers. Means are on the Gaussian process's probit scale, where 1 is a probability of 0.84.
FORMULA_TRUST = 0.7  # the prior probability that a formula made without labels interprets every column correctly
LABELLED_TRUST = 0.95  # replaces FORMULA_TRUST for a formula that was learned from a labelled sample
SURE_ODDS = 3.0  # if the formula may have misread a column, its log-odds saturate as tanh(log-odds / SURE_ODDS)
JOINED_MEAN, VETOED_MEAN = 1.5, -1.2  # prior means for a possibly wrong formula's sure matches and its vetoed pairs
LEAST_MEAN = 0.3  # prior means stay at least this far from 0, so that without answers the formula's decisions stand
SURPLUS_SLOPE = 0.7  # a vetoed pair's mean falls by this times its shortfall in match weight, below log(entities)
ALIKE_SLOPE, USUALLY_ALIKE = 2.0, 0.7  # a prior mean gains ALIKE_SLOPE * (whole-record similarity - USUALLY_ALIKE)
CLEAN_SCALE = 2.5  # scales the latent values under the "clean table" hypothesis, in which labels have little noise
PATTERN_LENGTH = 1.3  # the kernel's length scale; two patterns that are opposite in one column correlate at 0.3
NARROW_TABLE = 4.0  # a floor on the variance that normalises the linear kernel, for tables with few columns
OPINION_AXIS = 1.5  # the scale of the formula's score in a pair's feature vector; a column's scale is about 1
CLEAR_MARGIN = 0.2  # the lead in similarity over its best rival at which a link counts as clearly ahead
MOST_ANSWERS = 200  # the posterior takes cubic time, so it keeps only this many answers: the least expected ones

# Learning a formula from pseudo-labels.
FEWEST_TO_EVOLVE = 15  # with fewer duplicated entities than this, evolution would overfit: keep the starting formula
ENOUGH_MATCHES = 100  # with this many labelled duplicates, pseudo-labels are no longer used
CLEAR = 4.0  # a pseudo-label with log-odds above this counts as certain
MOST_MERGED, MOST_SPLIT = 0.03, 0.05  # an evolved formula's caps on wrong merges and splits, per pseudo-labelled match
LOG_ODDS_SHRINKAGE = 0.7  # shrinks the log-odds, since a formula fitted to hard 0/1 pseudo-labels is overconfident
WRONG_MERGE = 2.0  # one wrong merge costs as much as this many missed duplicates
MOST_EXCEPTIONS = 4  # the limit on match exceptions, and on vetoes, so that the formula stays readable
LOOK_ALIKE_WEIGHT = 30  # the total weight, in pairs, of synthetic look-alikes; low, so that real labels prevail

# Learning a formula from labels.
THRESHOLDS = 0.45, 0.35, 0.25  # thresholds to choose among; under 0.5, as average linkage dilutes true matches
F1_EXPONENT = 4  # expected test F1 = training F1 ** this, since hard data has about three times the training errors
FOUND_WHEN_FAST = 0.95  # the recall that blocking keeps under `--prefer fast`; clustering recovers many of the rest
