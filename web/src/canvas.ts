/** What all canvases share. */
import type { Size } from "./hooks";

/** Sizes a canvas for the screen's density, and gives its cleared context. */
export function prepareCanvas(canvas: HTMLCanvasElement, size: Size): CanvasRenderingContext2D {
  canvas.width = Math.round(size.width * devicePixelRatio);
  canvas.height = Math.round(size.height * devicePixelRatio);
  canvas.style.width = `${size.width}px`;
  canvas.style.height = `${size.height}px`;
  const context = canvas.getContext("2d")!;
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  context.textBaseline = "middle";
  return context;
}

/** Draws as much of the text as fits. */
export function drawLabel(
  context: CanvasRenderingContext2D,
  text: string,
  x: number,
  y: number,
  room: number,
): void {
  if (room < 20) return;
  const head = text.slice(0, room / 3);
  const fitting = Math.floor((head.length * room) / context.measureText(head).width);
  context.fillText(fitting >= text.length ? text : `${head.slice(0, fitting - 1)}…`, x, y, room);
}
