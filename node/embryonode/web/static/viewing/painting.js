// Draws one image and what lies over it. Shapes are in the image's own pixels.

const MOST_SIDE = 1600;
const BAR_LENGTHS_UM = [1000, 500, 200, 100, 50, 20, 10];
const REGION_STRENGTH = 0.55;
const EDGE = "#11161c";

export function paint(canvas, size, bitmap, { zoom, pan, subject, bright, pixelSizeUm, outlines, overlay, colours }) {
  const ratio = Math.min(devicePixelRatio, MOST_SIDE / Math.max(...size, 1));
  const [width, height] = size.map((each) => Math.round(each * ratio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d", { alpha: false });
  pen.resetTransform();
  pen.fillStyle = EDGE;
  pen.fillRect(0, 0, width, height);
  if (!bitmap) return;
  const scale = zoom * Math.min(width / bitmap.width, height / bitmap.height);
  // An embryo seldom lies in the middle of its well, and an evidence map shows where it does.
  const middle = subject ? [subject.left + subject.side / 2, subject.top + subject.side / 2] : [bitmap.width / 2, bitmap.height / 2];
  const [left, top] = [[width, bitmap.width], [height, bitmap.height]].map(([shown, whole], axis) => {
    const spare = shown - whole * scale;
    return spare > 0 ? spare / 2 : Math.max(spare, Math.min(0, shown / 2 - (middle[axis] - pan[axis] * whole) * scale));
  });
  pen.setTransform(scale, 0, 0, scale, left, top);
  pen.drawImage(bitmap, 0, 0);
  if (bright) {
    pen.save();
    Object.assign(pen, { globalCompositeOperation: "lighter", globalAlpha: 0.6 });
    pen.drawImage(bitmap, 0, 0);
    pen.restore();
  }
  const unit = ratio / scale;
  if (overlay?.evidence_map) tint(pen, overlay.evidence_map, colours);
  overlay?.regions.forEach((region, index) => fill(pen, region, index + 1, colours, unit));
  for (const outline of outlines) trace(pen, outline, "white", unit);
  pen.setTransform(ratio, 0, 0, ratio, 0, 0);
  if (pixelSizeUm) scaleBar(pen, pixelSizeUm * unit, width / ratio, height / ratio);
}

function tint(pen, { left, top, side, cells }, colours) {
  const grid = new OffscreenCanvas(cells.length, cells.length).getContext("2d");
  cells.forEach((row, y) => row.forEach((cell, x) => {
    grid.globalAlpha = (Math.abs(cell) / 100) * colours.opacity;
    grid.fillStyle = cell > 0 ? colours.for : colours.against;
    grid.fillRect(x, y, 1, 1);
  }));
  pen.drawImage(grid.canvas, left, top, side, side);
}

function fill(pen, { outline, weight }, number, colours, unit) {
  if (outline.length < 3) return;
  const colour = weight > 0 ? colours.for : colours.against;
  pen.save();
  Object.assign(pen, { globalAlpha: REGION_STRENGTH * colours.opacity, fillStyle: colour });
  pen.fill(path(outline));
  pen.restore();
  trace(pen, outline, colour, unit);
  const mean = (axis) => outline.reduce((sum, point) => sum + point[axis], 0) / outline.length;
  label(pen, `${weight > 0 ? "+" : "−"}${number}`, mean(0), mean(1), unit, "center");
}

function path(outline) {
  const shape = new Path2D();
  // An outline counts from the centres of pixels, and a canvas from their corners.
  for (const [x, y] of outline) shape.lineTo(x + 0.5, y + 0.5);
  shape.closePath();
  return shape;
}

function trace(pen, outline, colour, unit) {
  pen.lineJoin = "round";
  for (const [strokeStyle, width] of [[EDGE, 3], [colour, 1.5]]) {
    Object.assign(pen, { strokeStyle, lineWidth: width * unit });
    pen.stroke(path(outline));
  }
}

function label(pen, text, x, y, unit, textAlign) {
  const font = `600 ${13 * unit}px "Source Sans 3", sans-serif`;
  Object.assign(pen, { font, textAlign, lineJoin: "round", lineWidth: 3 * unit, strokeStyle: EDGE, fillStyle: "white" });
  pen.strokeText(text, x, y);
  pen.fillText(text, x, y);
}

function scaleBar(pen, umPerPoint, width, height) {
  const lengthUm = BAR_LENGTHS_UM.find((each) => each / umPerPoint < width / 4);
  if (!lengthUm) return;
  const length = lengthUm / umPerPoint;
  pen.fillStyle = EDGE;
  pen.fillRect(width - 13 - length, height - 14, length + 2, 4);
  pen.fillStyle = "white";
  pen.fillRect(width - 12 - length, height - 13, length, 2);
  label(pen, `${lengthUm} µm`, width - 12, height - 19, 1, "right");
}
