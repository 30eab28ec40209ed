"""A seeded simulator of what an incubator's camera sees, with the truth behind each picture."""

from embryonode.simulator.development import Development
from embryonode.simulator.optics import Optics
from embryonode.simulator.simulation import FOCAL_OFFSETS_UM, Simulation

__all__ = ["FOCAL_OFFSETS_UM", "Development", "Optics", "Simulation"]
