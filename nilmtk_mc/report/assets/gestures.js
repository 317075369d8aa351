// Turns mouse, touch and keys into moves of a viewer. A place runs from 0 to 1 across its plots.

const LEAST_DRAG = 0.008;

function listen(viewer) {
  const { root, plots } = viewer;
  const moves = {
    ArrowLeft: () => viewer.move(-0.25),
    ArrowRight: () => viewer.move(0.25),
    "+": () => viewer.zoom(0.5, 0.5),
    "=": () => viewer.zoom(0.5, 0.5),
    "-": () => viewer.zoom(2, 0.5),
    0: () => viewer.zoom(Infinity, 0.5),
  };
  for (const button of root.querySelectorAll("[data-key]")) {
    button.addEventListener("click", moves[button.dataset.key]);
  }
  plots.addEventListener("keydown", (event) => {
    if (!moves[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    moves[event.key]();
    viewer.point(0.5);
  });
  // The plain wheel is left to scroll the page. A pinch on a touchpad comes with ctrlKey.
  const onWheel = (event) => {
    if (event.ctrlKey || event.metaKey) {
      viewer.zoom(2 ** Math.max(-0.7, Math.min(0.7, event.deltaY / 50)), viewer.placeOf(event));
    } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      viewer.move(event.deltaX / plots.clientWidth);
    } else return;
    event.preventDefault();
  };
  plots.addEventListener("wheel", onWheel, { passive: false });
  listenToPointers(viewer);
}

function listenToPointers(viewer) {
  const { plots } = viewer;
  const held = new Map(); // the place of each finger, or of the mouse while its button is down
  let anchor = null; // where the mouse began to select

  plots.addEventListener("pointerdown", (event) => {
    if (event.button || event.target.closest("button")) return;
    const place = viewer.placeOf(event);
    plots.setPointerCapture(event.pointerId);
    held.set(event.pointerId, place);
    anchor = event.pointerType === "mouse" && !event.shiftKey ? place : null;
    viewer.point(place);
  });
  plots.addEventListener("pointermove", (event) => {
    const [place, last] = [viewer.placeOf(event), held.get(event.pointerId)];
    if (last === undefined) return viewer.point(place);
    held.set(event.pointerId, place);
    if (anchor !== null) return viewer.point(place, [anchor, place].sort((a, b) => a - b));
    const other = [...held].find(([id]) => id !== event.pointerId)?.[1];
    if (other === undefined) viewer.move(last - place);
    else {
      // Fingers above each other would otherwise zoom without limit.
      const apart = (own) => Math.max(Math.abs(own - other), 0.05);
      viewer.zoom(apart(last) / apart(place), other);
    }
    viewer.point(other === undefined ? place : null);
  });
  const release = (event) => {
    const place = held.get(event.pointerId);
    if (event.type === "pointerup" && anchor !== null && Math.abs(place - anchor) > LEAST_DRAG) {
      viewer.show(viewer.timeAt(Math.min(anchor, place)), viewer.timeAt(Math.max(anchor, place)));
    }
    if (anchor !== null || event.type === "pointercancel") viewer.point(null);
    held.delete(event.pointerId);
    anchor = null;
  };
  plots.addEventListener("pointerup", release);
  plots.addEventListener("pointercancel", release);
  plots.addEventListener("pointerleave", (event) => {
    if (event.pointerType === "mouse") viewer.point(null);
  });
}
