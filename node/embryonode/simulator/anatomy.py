"""Draws an embryo's parts into tissue: zona, blastomeres, fragments, cavity, TE and ICM."""

import cv2
import numpy as np
from numpy.typing import NDArray

from embryonode.simulator.packing import Packing
from embryonode.simulator.tissue import Field, Patch, Tissue, blurred, chord, noise

Rng = np.random.Generator
_TE_CELLS_AT_EQUATOR = {"A": 18, "B": 12, "C": 7}
_ICM_CELLS_AND_SPREAD_UM = {"A": (30, 10.5), "B": (14, 11.0), "C": (4, 9.0)}


def direction(angle: float) -> NDArray[np.float64]:
    return np.array([np.cos(angle), np.sin(angle), 0.0])


def draw_zona(tissue: Tissue, rng: Rng, inner_um: float, outer_um: float) -> None:
    """The zona, with the sperm and cumulus cells that cling to it."""
    patch = tissue.patch(0, 0, outer_um + 6)
    distance = np.sqrt(patch.squared_distance)
    rough = distance + np.float32(rng.uniform(0.1, 0.8)) * tissue.grain[patch.window]
    shell = chord(outer_um, rough * rough) - chord(inner_um, patch.squared_distance)
    ring = np.clip(distance - inner_um, 0, 1) * np.clip((outer_um - rough) / 3, 0, 1)
    middle = len(tissue.thickness) // 2
    texture = rng.uniform(0.04, 0.3) * tissue.grain[patch.window]
    tissue.thickness[middle][patch.window] += rng.uniform(0.05, 0.2) * shell + ring * texture
    tissue.shade[middle][patch.window] += rng.uniform(0.0, 0.16) * ring
    for _ in range(int(rng.choice([0, 4, 25]))):
        spot = direction(rng.uniform(0, 7)) * (outer_um + rng.normal(0, 3))
        tissue.add_sphere(spot + rng.normal(0, 20) * np.eye(3)[2], rng.uniform(1, 2.2))
    for _ in range(int(rng.choice([0, 0, 0, 1, 3]))):
        clump = direction(rng.uniform(0, 7)) * (outer_um + 4)
        for _ in range(rng.integers(2, 14)):
            tissue.add_sphere(clump + rng.normal(0, (6, 6, 25)), rng.uniform(3, 6.5), grain=2)


def draw_cells(
    tissue: Tissue, rng: Rng, cells: Packing, room_um: float, compaction: float, fade: Field | None
) -> None:
    """Blastomeres, flattened where they touch. `fade` thins them out over a cavity."""
    radii = cells.radii * (rng.uniform(1, 1.1) + 0.3 * compaction)
    centres = cells.centres * (1 - 0.22 * compaction * rng.random((len(radii), 1)))
    envelope = room_um * (1 - 0.09 * compaction)
    gap, tension_um = rng.uniform(-2, 0.3), rng.uniform(2, 4.5)
    lumpiness = rng.uniform(0.15, 0.85)
    grain, mass = rng.uniform(0.55, 1.5), np.zeros_like(tissue.grain)
    for index, (centre, radius) in enumerate(zip(centres, radii, strict=True)):
        patch = tissue.patch(centre[0], centre[1], radius)
        half = chord(radius, patch.squared_distance)
        wall = chord(envelope, (patch.x + centre[0]) ** 2 + (patch.y + centre[1]) ** 2)
        top, bottom = np.minimum(half, wall - centre[2]), np.maximum(-half, -wall - centre[2])
        for other in np.flatnonzero(np.arange(len(radii)) != index):
            apart = centres[other] - centre
            distance = float(np.linalg.norm(apart))
            if distance < radius + radii[other]:
                # Two spheres meet in their radical plane.
                plane = (distance**2 + radius**2 - radii[other] ** 2) / (2 * distance) - gap
                nx, ny, nz = (apart / distance).astype(np.float32)
                height = (np.float32(plane) - nx * patch.x - ny * patch.y) / (abs(nz) + 0.04)
                if nz > 0:
                    top = np.minimum(top, height)
                else:
                    bottom = np.maximum(bottom, -height)
        # Surface tension rounds the corners that the planes cut.
        thickness = np.maximum(top - bottom, 0).astype(np.float32)
        rounded = blurred((thickness > 0).astype(np.float32), tension_um / tissue.pixel_size_um)
        thickness *= np.sqrt(np.clip((rounded - 0.5) * 3, 0, 1))
        tissue.body[patch.window] |= thickness > 0
        if fade is not None:
            thickness *= fade[patch.window]
        mass[patch.window] += thickness
        apartness = 1 - (1 - 0.45 * lumpiness) * compaction
        tissue.add(
            patch,
            centre[2],
            thickness,
            membrane=apartness * rng.uniform(0.6, 1.2),
            grain=grain * rng.uniform(0.8, 1.2),
            relief=apartness,
        )
        if compaction < 0.5 and rng.random() < 0.04:  # A vacuole.
            spot = centre + rng.normal(0, radius / 4, 3)
            tissue.add_sphere(spot, rng.uniform(3, 9), grain=0, relief=-1, membrane=0.5)
    if compaction:
        whole = tissue.patch(0, 0, 3 * room_um)
        smooth = blurred(mass, 6 / tissue.pixel_size_um) * tissue.body
        for depth in (-15, 0, 15):  # The outlines of cells blur into an uneven surface.
            lumps = _cobbles(tissue, rng, rng.uniform(11, 22)) * np.minimum(smooth / 40, 1)
            tissue.add(whole, depth, (3 + 7 * lumpiness) * compaction * lumps, membrane=0, grain=0)
        tissue.add(whole, 0, smooth, membrane=compaction, grain=0.3, relief=0.45 * compaction)


def draw_nuclei(tissue: Tissue, rng: Rng, cells: Packing) -> None:
    """Two pronuclei in a zygote, otherwise a nucleus in most cells; each with its nucleoli."""
    if len(cells.radii) == 1:
        apart = direction(rng.uniform(0, 7)) * rng.uniform(5, 12)
        centres = cells.centres + rng.normal(0, 5, 3) + np.array([apart, -apart])
    else:
        shown = rng.random(len(cells.radii)) < 0.6
        centres = (cells.centres + rng.normal(0, 4, cells.centres.shape))[shown]
    for centre in centres:
        radius = min(rng.uniform(9, 13), cells.radii.min() / 3)
        tissue.add_sphere(centre, radius, grain=-0.8, relief=-0.35, membrane=0.25)
        for _ in range(rng.integers(1, 6) if len(cells.radii) < 5 else 0):
            tissue.add_sphere(centre + rng.normal(0, radius / 3, 3), 1.7, relief=1.2, membrane=0.3)


def draw_fragments(tissue: Tissue, rng: Rng, cells: Packing, room_um: float, share: float) -> None:
    """Polar bodies, and fragments in the clefts that the cells leave free."""
    clusters = rng.normal(size=(2, 3))
    wanted = int(rng.integers(1, 3) + 230 * share)
    spots = clusters[rng.integers(0, 2, 150)] + rng.normal(0, 0.25 + 1.5 * share, (150, 3))
    spots *= (room_um * rng.uniform(0.7, 0.93, 150) / np.linalg.norm(spots, axis=1))[:, None]
    clearance = (np.linalg.norm(spots[:, None] - cells.centres, axis=2) - cells.radii).min(axis=1)
    for spot in spots[np.argsort(-clearance)[:wanted]]:
        radius = min(rng.lognormal(1.5, 0.45), 13, room_um + 3 - np.hypot(*spot[:2]))
        tissue.add_sphere(spot, radius, grain=1.2, membrane=0.6, relief=0.6, is_body=share > 0)


def draw_cavity(
    tissue: Tissue, rng: Rng, radius_um: float, share: float, te_grade: str, icm_angle: float
) -> Field:
    """The blastocoel and the trophectoderm around it. Returns how solid each pixel remains."""
    patch = tissue.patch(0, 0, 3 * radius_um)
    cavity_um = share * radius_um
    centre = -direction(icm_angle) * (radius_um - cavity_um) * rng.uniform(0.2, 0.7)
    around = Patch(patch.window, patch.x - np.float32(centre[0]), patch.y - np.float32(centre[1]))
    hollow = (around.squared_distance < cavity_um**2).astype(np.uint8)
    count = max(4, int(_TE_CELLS_AT_EQUATOR[te_grade] * share * radius_um / 65))
    for angle in (np.arange(count) + rng.normal(0, 0.22, count)) * 2 * np.pi / count:
        length = np.pi * cavity_um / count * rng.uniform(0.85, 1.35)
        depth = min(rng.uniform(3, 14), 0.3 * cavity_um)
        spot = centre + direction(angle) * cavity_um
        cell, thickness = _lens(tissue, spot, angle, length, depth)
        thickness *= (cell.x + spot[0]) ** 2 + (cell.y + spot[1]) ** 2 < radius_um**2
        hollow[cell.window][thickness > 0] = 0
        tissue.add(cell, rng.normal(0, 9), thickness, membrane=0.5 * share, relief=0.7 * share)
    inset = np.asarray(cv2.distanceTransform(hollow, cv2.DIST_L2, 5), np.float32)
    inset = np.minimum(blurred(inset, 2.5) * tissue.pixel_size_um, cavity_um)
    fluid = 2 * np.sqrt(inset * (2 * cavity_um - inset))
    emptiness = min(1, rng.uniform(0.1, 0.5) + 0.85 * share)
    solid = (1 - emptiness * np.minimum(inset / 5, 1)).astype(np.float32)
    ball = 2 * chord(radius_um, patch.squared_distance)
    tissue.body |= ball > 0
    tissue.add(patch, 0, ball * solid * 0.3, grain=share, relief=0, membrane=0)
    tissue.add(patch, 0, ball * 0.12, grain=0, relief=5 * share, membrane=1.3)
    clarity = rng.uniform(0.25, 1)
    tissue.add(
        patch, rng.normal(0, 10), fluid * 0.15, grain=0, relief=-3 * clarity, membrane=clarity
    )
    for side in (-1, 1):  # The cells of the near and far walls.
        depth = side * cavity_um * rng.uniform(0.25, 0.9)
        bumps = _cobbles(tissue, rng, 3.6 * cavity_um / count) * (1 - solid) * rng.uniform(3, 9)
        tissue.add(patch, depth, bumps, membrane=0, grain=1.2, relief=1.3)
    return np.asarray(solid)


def _cobbles(tissue: Tissue, rng: Rng, size_um: float) -> Field:
    """A sheet of domed cells, about 1 high."""
    size = size_um / tissue.pixel_size_um
    seeds = np.ones((tissue.side, tissue.side), np.uint8)
    seeds[tuple(rng.integers(0, tissue.side, (2, int((tissue.side / size) ** 2))))] = 0
    reach = np.asarray(cv2.distanceTransform(seeds, cv2.DIST_L2, 5), np.float32) / np.float32(size)
    domes = blurred(np.exp(-2.5 * reach * reach), 1) + 0.12 * noise(rng, tissue.side, size / 2)
    return np.asarray(np.maximum(1.6 * domes, 0), np.float32)


def _lens(
    tissue: Tissue, centre: NDArray[np.float64], angle: float, length_um: float, depth_um: float
) -> tuple[Patch, Field]:
    patch = tissue.patch(centre[0], centre[1], max(length_um, depth_um))
    cos, sin = np.float32(np.cos(angle)), np.float32(np.sin(angle))
    along, across = patch.y * cos - patch.x * sin, patch.x * cos + patch.y * sin
    spindle = 1 - (along / np.float32(length_um)) ** 2 - np.abs(across / depth_um) ** 1.5
    return patch, (2.2 * depth_um * np.sqrt(np.maximum(spindle, 0))).astype(np.float32)


def draw_icm(tissue: Tissue, rng: Rng, radius_um: float, grade: str, angle: float) -> None:
    count, spread = _ICM_CELLS_AND_SPREAD_UM[grade]
    middle = direction(angle) * (radius_um - 24) * np.sqrt(rng.uniform(0.1, 1))
    middle[2] = rng.normal(0, 14)
    for centre in middle + rng.normal(0, spread, (count, 3)):
        centre[:2] *= min(1, (radius_um - 11) / np.hypot(*centre[:2]))
        size = rng.uniform(8, 12)
        tissue.add_sphere(centre, size, membrane=0.25, relief=0.4, grain=0.45)
        cell = tissue.patch(centre[0], centre[1], size)
        tissue.icm[cell.window] |= cell.squared_distance < size**2


def draw_hernia(tissue: Tissue, rng: Rng, radius_um: float, hours_hatching: float) -> None:
    """Trophectoderm that has pushed out through the zona."""
    size = min(8 + 2 * hours_hatching, 22)
    middle = direction(rng.uniform(0, 7)) * (radius_um + 0.6 * size)
    for _ in range(int(size / 2)):
        tissue.add_sphere(middle + rng.normal(0, size / 3, 3), rng.uniform(6, 10), is_body=True)
