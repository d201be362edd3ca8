"""A CL statement: one command with its values bound to keywords, and accessors that check those values."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from pex.definition.cl.source import Location, SourceError
from pex.definition.cl.syntax import Group, Item, Value
from pex.definition.spelling import listed, shortened, special, suggestion
from pex.library import checked_name
from pex.model.errors import PexError

_Meaning = TypeVar("_Meaning")


@dataclass(frozen=True)
class Signature:
    positional: tuple[str, ...] = ()
    named: tuple[str, ...] = ()
    ignored: Mapping[str, str] = field(default_factory=dict)
    """The keywords that mean nothing on Linux, each with the reason that its note gives."""

    @property
    def keywords(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.positional, *self.named, *self.ignored)))


@dataclass(frozen=True)
class Parameter:
    """A keyword with its values, or one entry or element of those values."""

    keyword: str
    location: Location
    items: Sequence[Item]

    def error(self, message: str) -> SourceError:
        return SourceError(self.location, f"{self.keyword}: {message}")

    def is_word(self, *words: str) -> bool:
        items = self._inner()
        return len(items) == 1 and isinstance(items[0], Value) and items[0].is_word(*words)

    def entries(self) -> list["Parameter"]:
        """The entries of a list. One that has only its first element may go without parentheses."""
        return [
            Parameter(self.keyword, item.location, item.items if isinstance(item, Group) else [item])
            for item in self.items
        ]

    def elements(self, *names: str) -> list["Parameter | None"]:
        """One element for each name, or None where it is left out or skipped with *N."""
        given = Parameter(self.keyword, self.location, self._inner()).entries()
        if len(given) > len(names):
            raise given[len(names)].error(f"this is one element too many. Give {listed(names, 'and')}.")
        return [None if each.is_word("*N") else each for each in given] + [None] * (len(names) - len(given))

    @property
    def value(self) -> Value:
        items = self._inner()
        if len(items) != 1 or not isinstance(items[0], Value):
            raise self.error("give one value. Put text that holds blanks or parentheses in apostrophes.")
        return items[0]

    def name(self) -> str:
        text = self.value.text
        try:
            return checked_name(shortened(text))
        except PexError as error:
            raise self.error(str(error)) from None

    def generic_name(self) -> str:
        """A pattern: NAME, NAME* or, for *ALL, a lone *."""
        if self.is_word("*ALL"):
            return "*"
        text = self.value.text
        stem = text.removesuffix("*") or text
        return Parameter(self.keyword, self.location, [Value(self.location, stem)]).name() + text[len(stem) :]

    def choice(self, meanings: Mapping[str, _Meaning]) -> _Meaning:
        return meanings[self.word(meanings)]

    def word(self, words: Collection[str]) -> str:
        text = self.value.text
        if special(text) not in words:
            raise self.error(f"{shortened(text)} is not allowed. Use {listed(words)}.{suggestion(text, words)}")
        return special(text)

    def number(self, highest: int) -> float:
        text = self.value.text
        try:
            if 0 <= (number := float(text.replace(",", "."))) <= highest:
                return number
        except ValueError:
            pass
        raise self.error(f"{shortened(text)} is not allowed. Use a number from 0 to {highest}.")

    def _inner(self) -> Sequence[Item]:
        """The items, without a redundant pair of parentheses around them."""
        return self.items[0].items if len(self.items) == 1 and isinstance(self.items[0], Group) else self.items


class Statement:
    def __init__(
        self, name: str, location: Location, items: Sequence[Item], signature: Signature, own_job: str
    ) -> None:
        self.name = name
        self.location = location
        self.own_job = own_job
        """The job pattern that JOB(*) stands for."""
        self.notes: list[str] = []
        self.parameters: dict[str, Parameter] = {}
        for keyword, parameter in self._bind(items, signature).items():
            if parameter.is_word("*N"):
                continue
            if keyword in signature.ignored:
                self.note(parameter, f"it is left out, as {signature.ignored[keyword]}.")
            else:
                self.parameters[keyword] = parameter

    def note(self, parameter: Parameter, message: str) -> None:
        self.notes.append(f"{parameter.location}: note on {parameter.keyword}: {message}")

    def get(self, keyword: str, *defaults: str) -> Parameter | None:
        """None if the parameter is left out, or is one of `defaults`, which mean the same."""
        parameter = self.parameters.get(keyword)
        return None if parameter is None or parameter.is_word(*defaults) else parameter

    def required(self, keyword: str) -> Parameter:
        if (parameter := self.get(keyword, "*SELECT")) is None:
            raise SourceError(self.location, f"{self.name} needs {keyword}(...). pex does not prompt for it.")
        return parameter

    def word(self, keyword: str, *words: str) -> str:
        """Which of `words` the parameter is. The first of them is the default."""
        return parameter.word(words) if (parameter := self.get(keyword)) else words[0]

    def forbid(self, reason: str, *keywords: str) -> None:
        for keyword in keywords:
            if parameter := self.get(keyword):
                raise parameter.error(f"it has no use {reason}. Remove it.")

    def _bind(self, items: Sequence[Item], signature: Signature) -> dict[str, Parameter]:
        found: dict[str, Parameter] = {}
        positions, keywords = list(signature.positional), signature.keywords
        rest = list(reversed(items))
        while rest:
            item = rest.pop()
            after = rest[-1] if rest else None
            if (
                isinstance(item, Value)
                and isinstance(after, Group)
                and (after.attached or item.is_word(*keywords) or not positions)
            ):
                self._check_keyword(item, keywords, found)
                found[item.text] = Parameter(item.text, item.location, after.items)
                rest.pop()
                positions.clear()
            elif positions:
                keyword = positions.pop(0)
                found[keyword] = Parameter(keyword, item.location, item.items if isinstance(item, Group) else [item])
            else:
                what = shortened(item.text) if isinstance(item, Value) else "this list"
                raise SourceError(item.location, f"{what} is out of place: here {self.name} takes only KEYWORD(VALUE).")
        return found

    def _check_keyword(self, word: Value, keywords: Sequence[str], found: Collection[str]) -> None:
        if not word.is_word(*keywords):
            hint = suggestion(word.text, keywords) or f" It takes {listed(keywords or ['none'], 'and')}."
            raise SourceError(word.location, f"{self.name} has no parameter {shortened(word.text)}.{hint}")
        if word.text in found:
            raise SourceError(word.location, f"{word.text} is given twice. Keep one.")
