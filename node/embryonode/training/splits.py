"""Divides data by patient or embryo, never by image."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from embryonode.errors import EmbryonodeError
from embryonode.models.downloads import sha256_of
from embryonode.training.datasets import Example


def groups_of(examples: Sequence[Example]) -> list[str]:
    """Each example's group. Groups that share an identical file are one."""
    joined = DisjointSet(example.group for example in examples)
    owners: dict[str, str] = {}
    for example in examples:
        joined.merge(example.group, owners.setdefault(_content(example), example.group))
    names = {group: min(subset) for subset in joined.subsets() for group in subset}
    return [names[example.group] for example in examples]


def named(examples: Sequence[Example], names: Collection[str]) -> NDArray[np.bool_]:
    """The examples of the named sources, patients or embryos, with the rest of their groups."""
    keys = [{each.casefold() for each in (e.source, e.patient, e.embryo)} for e in examples]
    wanted = {name.casefold() for name in names}
    if unknown := sorted(wanted.difference(*keys)):
        raise EmbryonodeError(f"The data has no source, patient or embryo called '{unknown[0]}'.")
    groups = groups_of(examples) if names else [example.group for example in examples]
    chosen = {group for group, key in zip(groups, keys, strict=True) if key & wanted}
    return np.array([group in chosen for group in groups], np.bool_)


def without(examples: Sequence[Example], names: Collection[str]) -> list[Example]:
    """Those that `named` leaves."""
    return list(compress(examples, ~named(examples, names)))


def assign_folds(groups: Sequence[str], strata: Sequence[str], folds: int, seed: int) -> list[int]:
    """Deal whole groups to folds, so that each fold gets its share of the rare strata."""
    holders: dict[str, set[str]] = {}
    for group, stratum in zip(groups, strata, strict=True):
        holders.setdefault(stratum, set()).add(group)
    rng, fold_of = np.random.default_rng(seed), dict[str, int]()
    for _, members in sorted(holders.items(), key=lambda item: (len(item[1]), item[0])):
        for group in rng.permutation(sorted(members - fold_of.keys())):
            fold_of[str(group)] = len(fold_of) % folds
    return [fold_of[group] for group in groups]


def origins(groups: Sequence[str], count: int) -> list[str]:
    """For `fit_domain`, so that its edge is where unseen patients of the same sources end."""
    return [str(fold) for fold in assign_folds(groups, [""] * len(groups), count, 0)]


def group_digests(examples: Iterable[Example]) -> dict[str, set[str]]:
    """What a bundle keeps of each group that it saw: digests of its name and of its first image.

    The second recognises a group whose folder has been renamed.
    """
    digests: dict[str, set[str]] = {}
    for example in examples:
        if example.group not in digests:
            digests[example.group] = {_digest(example.group), _content(example)}
    return digests


def name_digests(groups: Iterable[str]) -> set[str]:
    """The same, of groups that were learnt without any image."""
    return set(map(_digest, groups))


def unseen(examples: Sequence[Example], trained_on: Collection[str]) -> list[Example]:
    known = set(trained_on)
    groups = groups_of(examples)
    seen = {
        group
        for group, example in zip(groups, examples, strict=True)
        if known & {_digest(example.group), _content(example)}
    }
    return [example for group, example in zip(groups, examples, strict=True) if group not in seen]


def _content(example: Example) -> str:
    return sha256_of(example.planes[0])[:12]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
