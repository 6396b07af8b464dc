// Makes still figures move. It draws nothing of its own: it swaps, hides and moves what Rust drew.
// It is embedded without its indentation and comment lines, so keep comments on lines of their own.
(() => {
  /**
   * @typedef {{ label: string, values: string[], start: number }} Control
   * @typedef {{ layers: number[], alt?: string, box?: string }} Frame
   * @typedef {{ controls: Control[], frames: Frame[], layers: (string | number)[] }} Frames
   */

  /** @type {(parent: Element, selector: string) => SVGElement[]} */
  const all = (parent, selector) => [.../** @type {NodeListOf<SVGElement>} */ (parent.querySelectorAll(selector))];

  /** @type {(text: string | undefined) => number[]} */
  const numbers = (text) => (text ? text.split(" ").map(Number) : []);

  /** @type {<K extends keyof HTMLElementTagNameMap>(parent: Element, tag: K, properties: Partial<HTMLElementTagNameMap[K]>) => HTMLElementTagNameMap[K]} */
  const add = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));

  /** @type {(element: Element, attributes: Record<string, string | number | boolean>) => void} */
  const set = (element, attributes) => {
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  };

  // Projects the places of a 3D layer again, as src/figure/draw/space.rs did, after the reader's turn.
  /** @type {(layer: SVGElement, turn: number[]) => void} */
  const project = (layer, turn) => {
    const [left, top, scale, yaw, pitch] = numbers(layer.dataset.view);
    const [sin, cos, tilt] = [Math.sin(yaw + turn[0]), Math.cos(yaw + turn[0]), pitch + turn[1]];
    const placed = all(layer, "[data-at]").map((element) => {
      const [at, when] = [numbers(element.dataset.at), numbers(element.dataset.when)];
      const pixels = [];
      let depth = 0;
      for (let i = 0; i < at.length; i += 3) {
        const away = at[i] * sin + at[i + 1] * cos;
        const up = at[i + 2] * Math.cos(tilt) + away * Math.sin(tilt);
        pixels.push([left + scale * (at[i] * cos - at[i + 1] * sin), top - scale * up].map(Math.round));
        depth += (away * Math.cos(tilt) - at[i + 2] * Math.sin(tilt)) / at.length;
      }
      const [[x, y]] = pixels;
      const closing = element.getAttribute("d")?.endsWith("z") ? "z" : "";
      if (element.tagName === "path") set(element, { d: `M${pixels.join(" ")}${closing}` });
      else set(element, element.tagName === "text" ? { x, y } : { cx: x, cy: y });
      const shown = when.every((part, i) => i % 2 || part * sin + when[i + 1] * cos > 0);
      set(element, { display: shown ? "inline" : "none" });
      return { element, depth };
    });
    if ("sorted" in layer.dataset) layer.append(...placed.sort((a, b) => b.depth - a.depth).map((one) => one.element));
  };

  /** @type {(figure: HTMLElement, svg: SVGSVGElement, data: Frames, refresh: () => void) => void} */
  const addSliders = (figure, svg, { controls, frames, layers }, refresh) => {
    const stills = [...svg.children];
    const [alt, box] = [svg.getAttribute("aria-label") ?? "", svg.getAttribute("viewBox") ?? ""];
    /** @type {Element[]} */
    const parsed = [];
    /** @type {(index: number) => Element} */
    const layer = (index) => {
      const stored = layers[index];
      if (typeof stored === "number") return stills[stored];
      const holder = document.createElementNS(svg.namespaceURI, "g");
      holder.innerHTML = stored;
      return holder.children[0];
    };
    const show = () => {
      const frame = frames[inputs.reduce((sum, input) => sum * (Number(input.max) + 1) + input.valueAsNumber, 0)];
      svg.replaceChildren(...frame.layers.map((index) => (parsed[index] ??= layer(index))));
      set(svg, { "aria-label": frame.alt ?? alt, viewBox: frame.box ?? box });
      refresh();
    };
    const grid = add(figure, "div", { className: "fitbook-controls" });
    const inputs = controls.map(({ label, values, start }) => {
      const button = add(grid, "button", { type: "button", textContent: "Play" });
      add(grid, "span", { textContent: label });
      const input = add(grid, "input", { type: "range", max: `${values.length - 1}`, value: `${start}` });
      const output = add(grid, "output", { textContent: values[start] });
      // As wide as the longest value, so that the slider does not move under the pointer.
      output.style.width = `${Math.max(...values.map((value) => value.length)) + 1}ch`;
      set(input, { "aria-label": label, "aria-valuetext": values[start] });
      let timer = 0;
      const stop = () => {
        clearInterval(timer);
        [timer, button.textContent] = [0, "Play"];
      };
      /** @type {(place: number) => void} */
      const go = (place) => {
        [input.valueAsNumber, output.textContent] = [place, values[place]];
        set(input, { "aria-valuetext": values[place] });
        if (place === values.length - 1 || !figure.isConnected) stop();
        show();
      };
      input.oninput = () => {
        stop();
        go(input.valueAsNumber);
      };
      button.onclick = () => {
        if (timer) return stop();
        const step = () => go((input.valueAsNumber + 1) % values.length);
        [timer, button.textContent] = [setInterval(step, Math.min(700, Math.max(60, 6000 / values.length))), "Pause"];
        step();
      };
      return input;
    });
    figure.querySelector(".fitbook-still")?.remove();
  };

  /** @type {(figure: HTMLElement, image: HTMLImageElement) => void} */
  const enliven = (figure, image) => {
    const bytes = Uint8Array.from(atob(image.src.split(",")[1]), (character) => character.charCodeAt(0));
    const file = new DOMParser().parseFromString(new TextDecoder().decode(bytes), "image/svg+xml");
    const svg = document.adoptNode(/** @type {SVGSVGElement} */ (file.querySelector("svg")));
    image.replaceWith(svg);
    const tip = add(figure, "div", { className: "fitbook-tip", role: "status" });
    const hidden = new Set();
    const turn = [0, 0];
    const turns = svg.querySelector("[data-view]") !== null;
    /** @type {SVGElement | undefined} */
    let picked;
    /** @type {number[] | undefined} */
    let dragged;

    /** @type {(point?: SVGElement) => void} */
    const pick = (point) => {
      picked?.classList.remove("fitbook-picked");
      picked = point;
      tip.textContent = "";
      if (!point) return;
      point.classList.add("fitbook-picked");
      const names = point.closest("[data-names]")?.getAttribute("data-names")?.split("¦") ?? [];
      tip.textContent = (point.dataset.tip ?? "").split("¦").map((value, i) => `${names[i]}: ${value}`).join("\n");
      const [at, whole] = [point.getBoundingClientRect(), figure.getBoundingClientRect()];
      const zoom = whole.width / figure.offsetWidth;
      tip.style.left = `${Math.min((at.right - whole.left) / zoom, figure.offsetWidth - tip.offsetWidth)}px`;
      tip.style.top = `${Math.max((at.top - whole.top) / zoom, tip.offsetHeight)}px`;
    };
    const refresh = () => {
      pick();
      for (const key of all(svg, "[data-key]")) set(key, { role: "button", tabindex: 0, "aria-pressed": !hidden.has(key.dataset.key) });
      for (const part of all(svg, "[data-series]")) part.classList.toggle("fitbook-hidden", hidden.has(part.dataset.series));
      for (const layer of all(svg, "[data-view]")) project(layer, turn);
    };
    /** @type {(across: number, down: number) => void} */
    const rotate = (across, down) => {
      [turn[0], turn[1]] = [turn[0] + across, Math.min(1.1, Math.max(-0.35, turn[1] + down))];
      refresh();
    };
    /** @type {(event: Event) => boolean} */
    const toggle = (event) => {
      const key = /** @type {Element} */ (event.target).closest("[data-key]")?.getAttribute("data-key");
      if (!key) return false;
      if (!hidden.delete(key)) hidden.add(key);
      refresh();
      return true;
    };
    const points = () => all(svg, "[data-tip]").filter((point) => !point.closest(".fitbook-hidden"));
    /** @type {(point: SVGElement, name: string) => number} */
    const coordinate = (point, name) => Number(point.getAttribute(name));
    /** @type {(event: PointerEvent) => void} */
    const pickNearest = (event) => {
      const inverse = svg.getScreenCTM()?.inverse();
      const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(inverse);
      let [nearest, least] = [/** @type {SVGElement | undefined} */ (undefined), 16 * (inverse?.a ?? 1)];
      for (const point of points()) {
        const distance = Math.hypot(coordinate(point, "cx") - at.x, coordinate(point, "cy") - at.y);
        if (distance < least) [nearest, least] = [point, distance];
      }
      pick(nearest);
    };

    svg.onclick = toggle;
    svg.onpointerdown = (event) => {
      pickNearest(event);
      if (!turns || /** @type {Element} */ (event.target).closest("[data-key]")) return;
      dragged = [event.clientX, event.clientY];
      svg.setPointerCapture(event.pointerId);
    };
    svg.onpointermove = (event) => {
      if (!dragged) return pickNearest(event);
      rotate((event.clientX - dragged[0]) / 120, (event.clientY - dragged[1]) / 160);
      dragged = [event.clientX, event.clientY];
    };
    svg.onpointerup = svg.onpointercancel = () => (dragged = undefined);
    svg.onpointerleave = (event) => event.pointerType === "mouse" && pick();
    svg.onkeydown = (event) => {
      const arrow = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
      if (arrow && turns && !event.shiftKey) rotate(arrow[0] / 10, arrow[1] / 10);
      else if (arrow) {
        const order = points().sort((a, b) => coordinate(a, "cx") - coordinate(b, "cx"));
        pick(order.at(((picked ? order.indexOf(picked) : -1) + arrow[0] + arrow[1]) % order.length));
      } else if (!["Enter", " "].includes(event.key) || !toggle(event)) return;
      event.preventDefault();
    };
    // JupyterLab would otherwise take the arrows to move between cells. Shift-Enter, Ctrl-S and the like stay its own.
    // It looks for this attribute on the focused element itself, and Notebook 7 does so before the key gets there.
    /** @type {(event: KeyboardEvent) => void} */
    const claim = ({ target, key, shiftKey, ctrlKey, metaKey }) => {
      const isOurs = key.startsWith("Arrow") || !(shiftKey || ctrlKey || metaKey);
      if (target instanceof Element && figure.contains(target)) target.toggleAttribute("data-lm-suppress-shortcuts", isOurs);
    };
    figure.addEventListener("focusin", () => addEventListener("keydown", claim, true));
    figure.addEventListener("focusout", () => removeEventListener("keydown", claim, true));
    set(svg, { role: "group", tabindex: 0, class: turns ? "fitbook-turns" : "" });
    if (image.dataset.frames) addSliders(figure, svg, JSON.parse(image.dataset.frames), refresh);
    refresh();
  };

  for (const image of document.querySelectorAll(".fitbook-figure > img")) {
    const figure = /** @type {HTMLElement} */ (image.parentElement);
    if (figure.querySelector("script")) enliven(figure, /** @type {HTMLImageElement} */ (image));
  }
})();
