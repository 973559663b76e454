"""The constants of learning from answers."""

# Learning from answers. A latent value of 1 is a match in 84 of 100 cases, before allowing for its own uncertainty.
FORMULA_TRUST = 0.7  # the chance, before any answer, that a formula without labels has read every column rightly
LABELLED_TRUST = 0.95  # the same for one that a labelled sample taught
SURE_ODDS = 3.0  # log-odds beyond which a formula that may have misread a column is hardly surer
JOINED_MEAN, VETOED_MEAN = 1.5, -1.2  # the latent value of its sure matches, and of the look-alikes that it vetoes
LEAST_MEAN = 0.3  # so that without answers, every pair stays on the formula's side
SURPLUS_SLOPE = 0.7  # for each log-odds by which what two records share falls short of ruling out chance
ALIKE_SLOPE, USUALLY_ALIKE = 2.0, 0.7  # for the similarity of the whole records, around that of a usual duplicate
CLEAN_SCALE = 2.5  # of the latent values in a clean table, where a pattern all but decides its pairs
PATTERN_LENGTH = 1.3  # one column that agrees instead of differing leaves two patterns a likeness of 0.3
COMMON_SHIFT = 0.5  # the deviation of what an answer says about all pairs alike
LINEAR_SPREAD, NARROW_TABLE = 1.0, 4.0  # the linear part's deviation, from this variance of the patterns on
OPINION_AXIS = 1.5  # a pair that the formula accepts is as far from one that it refuses as by a column and a half
CLEAR_MARGIN = 0.2  # in similarity, between a link and its best rival

# Evolving from pseudo-labels.
WRONG_MERGE = 2.0  # what a wrong merge costs, in missed duplicates
LEAST_EXCEPTION = 0.1  # an exception must mend this share of what is still wrong; the rest is noise
LOOK_ALIKES_ALLOWED = 0.02  # of the made-up look-alikes; their evidence is only a blend, and so is partly wrong
