"""Checks what one plugin offers against those admitted before it. It gives all, or nothing."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from embryonode.analysis.loading.extensions import destinations_among, readers_among
from embryonode.analysis.loading.settings import PluginSettings, family
from embryonode.sdk import (
    STANDARD_FINDINGS,
    Analyser,
    Explainer,
    FindingDefinition,
    Guidance,
    Reader,
    Recipe,
    Task,
)
from embryonode.sdk.offers import Offered, PluginError


@dataclass(frozen=True)
class Offer:
    plugin: str
    is_built_in: bool
    definitions: Sequence[FindingDefinition] = ()
    analysers: Sequence[Analyser] = ()
    explainers: Sequence[Explainer] = ()
    tasks: Sequence[Task | Recipe] = ()
    guidance: Sequence[Guidance] = ()
    readers: Sequence[Reader] = ()
    destinations: Sequence[str] = ()
    """Their names. A destination is used through a process of its own."""


class UnofferedPrimaryError(PluginError):
    pass


def definitions_of(offers: Sequence[Offer]) -> dict[str, FindingDefinition]:
    added = (definition for offer in offers for definition in offer.definitions)
    return {definition.code: definition for definition in (*STANDARD_FINDINGS, *added)}


def read_offer(plugin: str, offered: Offered, *, is_built_in: bool) -> Offer:
    for hook, kinds in (
        ("register_findings", (FindingDefinition,)),
        ("register_guidance", (Guidance,)),
        ("register_tasks", (Task, Recipe)),
    ):
        if not all(isinstance(each, kinds) for each in offered[hook]):
            raise PluginError(f"`{hook}` must give only {' or '.join(k.__name__ for k in kinds)}s.")
    workers = offered["register_analysers"]
    analysers = [each for each in workers if not isinstance(each, Explainer)]
    for analyser in analysers:
        _check_shape(analyser)
    explainers = [each for each in workers if isinstance(each, Explainer)]
    return Offer(
        plugin,
        is_built_in,
        definitions=offered["register_findings"],
        analysers=analysers,
        explainers=explainers,
        tasks=offered["register_tasks"],
        guidance=offered["register_guidance"],
        readers=readers_among(offered["register_readers"]),
        destinations=[each.name for each in destinations_among(offered["register_destinations"])],
    )


def check_definitions(offer: Offer, earlier: Sequence[Offer]) -> None:
    known = definitions_of(earlier)
    owners = {each.code: f"the plugin '{o.plugin}'" for o in earlier for each in o.definitions}
    owners |= {each.code: "the node" for each in STANDARD_FINDINGS}
    for new in offer.definitions:
        for old in known.values():
            if new != old and (new.code == old.code or new.dicom_code == old.dicom_code):
                raise PluginError(
                    f"Its definition of '{new.code}' clashes with that of '{old.code}' by "
                    f"{owners.get(old.code, 'the same plugin')}. A code and a DICOM code can each "
                    "have only one meaning."
                )
        known[new.code] = new


def check_analysers(
    offer: Offer,
    rivals: Sequence[Offer],
    may_provide: Collection[str],
    may_need: Collection[str],
    table: PluginSettings,
) -> None:
    names = [analyser.name for rival in rivals for analyser in rival.analysers]
    providers: dict[str, str] = {}
    for analyser in offer.analysers:
        name = analyser.name
        if unknown := {*analyser.provides} - {*may_provide} | {*analyser.needs} - {*may_need}:
            raise PluginError(f"'{name}' names the undefined finding '{min(unknown)}'.")
        if name in names:
            raise PluginError(f"There is already an analyser called '{name}'.")
        names.append(name)
        for code in analyser.provides:
            for member in family(code):
                if (other := providers.setdefault(member, name)) != name:
                    codes = ", ".join(family(code))
                    raise PluginError(f"'{name}' and '{other}' share {codes}. Only one may.")
    if unoffered := [code for code in table.primary if code not in providers]:
        offers = ", ".join(code for each in offer.analysers for code in each.provides) or "nothing"
        raise UnofferedPrimaryError(
            f"plugins.{offer.plugin}.primary names '{unoffered[0]}', but it offers {offers}."
        )


def _check_shape(analyser: Analyser) -> None:
    for member in ("name", "version", "needs", "provides", "analyse"):
        if not hasattr(analyser, member):
            raise PluginError(f"An analyser has no `{member}`.")
    for text in (analyser.name, analyser.version):
        if not (isinstance(text, str) and 0 < len(text) <= 64 and text.isprintable()):
            raise PluginError("An analyser's `name` and `version` must be text of 1 to 64 letters.")
    for codes in (analyser.needs, analyser.provides):
        is_list = isinstance(codes, list | tuple | set | frozenset)
        if not (is_list and all(isinstance(code, str) for code in codes)):
            raise PluginError(
                f"The `needs` and `provides` of '{analyser.name}' must be lists of codes, such as "
                '["stage"].'
            )
