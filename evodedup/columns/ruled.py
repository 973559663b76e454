"""Marks the columns named by the user's --must-agree and --same-if rules."""

from collections.abc import Sequence

from evodedup.cleaning.field import Field
from evodedup.config import Config
from evodedup.io.source import Source
from evodedup.knowledge.meanings import BOOKKEEPING
from evodedup.records.ids import require


def check_rules(sources: Sequence[Source], config: Config) -> None:
    for option, names in (("--must-agree", config.must_agree), ("--same-if", config.same_if)):
        for name in names:
            if not any(source.find(name) for source in sources):
                require(sources[0], name, f"Check {option}.")


def with_rules(fields: Sequence[Field], sources: Sequence[Source], config: Config) -> list[Field]:
    """Sets `must_agree` or `same_if` on each field that a rule names. Adds a field if the column has none yet."""
    marked = list(fields)
    for rule, names in (("must_agree", config.must_agree), ("same_if", config.same_if)):
        for name in names:
            source, header = next((source, header) for source in sources if (header := source.find(name)))
            held = (n for n, f in enumerate(marked) if f.header_in(source) == header and not f.details)
            place = next((n for n in held if not marked[n].is_part_of(header)), len(marked))
            if place == len(marked):
                own = f"{header} (rule)" if any(field.name == header for field in marked) else header
                also = (header,) if own != header else ()
                marked.append(
                    Field(name=own, kind="code", meaning=BOOKKEEPING.name, also=also).with_synonyms(
                        tuple(config.synonyms.items())
                    )
                )
            marked[place] = marked[place].model_copy(update={rule: True})
    return marked
