"""The stages of an embryo that is there, earliest first. An empty well has none."""

from embryonode.sdk import PHASES

STAGES = tuple(dict.fromkeys(phase.stage for phase in PHASES))
BLASTOCYSTS = ("early-blastocyst", "blastocyst")
BEFORE_BLASTOCYST = tuple(each for each in STAGES if each not in BLASTOCYSTS)
