/** Tells a drag from a click. */

const CLICK_SLACK = 3;

interface DragHandlers {
  /** Gets the distance from where the pointer went down. */
  move(dx: number, dy: number): void;
  click?(): void;
}

export function followDrag(down: PointerEvent, handlers: DragHandlers): void {
  if (down.button !== 0) return;
  const target = down.currentTarget as HTMLElement;
  const ended = new AbortController();
  const options = { signal: ended.signal };
  let moved = false;
  const onMove = (event: PointerEvent) => {
    const [dx, dy] = [event.clientX - down.clientX, event.clientY - down.clientY];
    moved ||= Math.hypot(dx, dy) > CLICK_SLACK;
    if (moved) handlers.move(dx, dy);
  };
  target.setPointerCapture(down.pointerId);
  target.addEventListener("pointermove", onMove, options);
  target.addEventListener("pointerup", () => moved || handlers.click?.(), options);
  target.addEventListener("lostpointercapture", () => ended.abort(), options);
}
