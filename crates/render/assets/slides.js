// Deals the notebook's blocks onto slides so that nothing is cut off, and moves between them.
addEventListener("load", () => {
  /**
   * @typedef {object} Slide
   * @property {HTMLElement} section
   * @property {HTMLElement} content
   * @property {Element[]} notes
   */

  const [WIDTH, HEIGHT, ROOM_ACROSS, ROOM_DOWN] = [1280, 720, 1152, 640];
  // A slide that would have to shrink past this is continued on another.
  const LEAST_ZOOM = 0.8;

  /** @type {(id: string) => HTMLElement} */
  const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
  const [deck, notes] = [byId("deck"), byId("notes")];
  /** @type {Slide[]} */
  const slides = [];

  /** @type {() => Slide} */
  const addSlide = () => {
    const section = deck.appendChild(document.createElement("section"));
    const content = section.appendChild(Object.assign(document.createElement("div"), { className: "fit" }));
    slides.push({ section, content, notes: [] });
    return slides[slides.length - 1];
  };

  // Prose is cut into its paragraphs, with folds opened, so that a slide can end between any two.
  /** @type {(element: Element) => Element[]} */
  const paragraphs = (element) => {
    const isLoose = [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.textContent?.trim());
    return element.matches(".prose, details:not(.folded)") && !isLoose ? [...element.children].flatMap(paragraphs) : [element];
  };
  // Code stays with its first output, and the others may go on to the next slide.
  /** @type {(part: Element) => Element[]} */
  const outputs = (part) => [
    part,
    ...[...part.querySelectorAll(":scope.cell > .output ~ .output")].map((output) => {
      const rest = Object.assign(document.createElement("div"), { className: "cell" });
      rest.append(output);
      return rest;
    }),
  ];
  /** @type {(block: Element) => HTMLElement[]} */
  const pieces = (block) =>
    [...block.children].flatMap(outputs).flatMap((part) =>
      paragraphs(part).map((inner) => {
        const piece = Object.assign(document.createElement("div"), { className: inner === part ? "" : "prose" });
        piece.append(inner);
        return piece;
      }),
    );

  /** @type {(slide: Slide) => void} */
  const fit = ({ content }) => {
    for (let zoom = 1; zoom > 0.05; zoom *= 0.96) {
      content.style.zoom = `${zoom}`;
      if (content.scrollHeight * zoom <= ROOM_DOWN && content.scrollWidth * zoom <= ROOM_ACROSS + 1) return;
    }
  };

  let fragment = 0;
  for (const block of /** @type {HTMLElement[]} */ ([...deck.children])) {
    const kind = block.dataset.slide;
    block.remove();
    let slide = kind === "slide" || kind === "subslide" || !slides.length ? addSlide() : slides[slides.length - 1];
    fragment = slide.content.children.length ? fragment + Number(kind === "fragment") : 0;
    if (kind === "notes") slide.notes.push(block);
    for (const piece of kind === "notes" ? [] : pieces(block)) {
      const heading = slide.content.querySelector("h1, h2, h3");
      slide.content.append(piece);
      if (slide.content.scrollHeight * LEAST_ZOOM > ROOM_DOWN && slide.content.children.length > (heading ? 2 : 1)) {
        slide = addSlide();
        const again = heading ? [/** @type {Element} */ (heading.cloneNode(true))] : [];
        again[0]?.removeAttribute("id");
        slide.content.append(...again, piece);
        fragment = 0;
      }
      piece.dataset.fragment = `${fragment}`;
    }
  }
  slides.forEach(fit);

  /** @type {(slide: Slide) => HTMLElement[]} */
  const parts = (slide) => /** @type {HTMLElement[]} */ ([...slide.content.children]);
  /** @type {(part: HTMLElement) => number} */
  const fragmentOf = (part) => Number(part.dataset.fragment ?? 0);
  const steps = slides.flatMap((slide, index) => [...new Set([0, ...parts(slide).map(fragmentOf)])].map((shown) => ({ index, shown })));
  let step = 0;
  /** @type {Window | null} */
  let speaker = null;

  /** @type {(wanted: number) => void} */
  const go = (wanted) => {
    step = Math.max(0, Math.min(steps.length - 1, wanted));
    if (!steps.length) return;
    const { index, shown } = steps[step];
    slides.forEach((slide, other) => slide.section.classList.toggle("current", other === index));
    for (const part of parts(slides[index])) part.classList.toggle("waiting", fragmentOf(part) > shown);
    notes.replaceChildren(...(slides[index].notes.length ? slides[index].notes : ["This slide has no notes."]));
    speaker?.document?.body.replaceChildren(`Slide ${index + 1} of ${slides.length}`, ...notes.cloneNode(true).childNodes);
    byId("place").textContent = `${index + 1} / ${slides.length}`;
    byId("controls").classList.toggle("first", step === 0);
    history.replaceState(null, "", `#${index + 1}`);
  };
  const followAddress = () => {
    const name = decodeURIComponent(location.hash.slice(1));
    const linked = slides.findIndex((slide) => slide.section.contains(document.getElementById(name)));
    go(steps.findIndex(({ index }) => index === (linked < 0 ? Number(name) - 1 : linked)));
  };
  const resize = () => deck.style.setProperty("--scale", `${Math.min(innerWidth / WIDTH, innerHeight / HEIGHT)}`);
  const [forward, back] = [() => go(step + 1), () => go(step - 1)];
  /** @type {Record<string, () => unknown>} */
  const keys = {
    ArrowRight: forward,
    ArrowDown: forward,
    PageDown: forward,
    " ": forward,
    ArrowLeft: back,
    ArrowUp: back,
    PageUp: back,
    Home: () => go(0),
    End: () => go(steps.length),
    n: () => (notes.hidden = !notes.hidden),
    f: () => (document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen()),
    s: () => {
      speaker = open("", "fitbook-notes", "width=600,height=500");
      speaker?.addEventListener("keydown", press);
      speaker?.document.body.setAttribute("style", "font: 22px/1.5 sans-serif; margin: 1em");
      go(step);
    },
  };
  /** @type {(event: KeyboardEvent) => void} */
  const press = (event) => {
    // A slider or a 3D figure that has the focus keeps the arrows. A clicker's Page Down always turns the slide.
    const owners = event.key === " " ? "summary, .fitbook-figure :is(button, [data-key])" : "input, .fitbook-turns";
    const isTaken = /^( |Arrow.*|Home|End)$/.test(event.key) && event.target instanceof Element && event.target.matches(owners);
    const action = keys[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    if (!action || isTaken || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    event.stopPropagation();
    action();
  };
  let touchedAt = NaN;
  deck.addEventListener("touchstart", ({ target, touches }) => {
    const isTaken = touches.length > 1 || (target instanceof Element && target.closest("input, .fitbook-turns"));
    touchedAt = isTaken ? NaN : touches[0].clientX;
  });
  deck.addEventListener("touchend", ({ changedTouches }) => {
    const swipe = touchedAt - changedTouches[0].clientX;
    if (Math.abs(swipe) > 50) go(step + Math.sign(swipe));
  });

  addEventListener("keydown", press, true);
  addEventListener("resize", resize);
  addEventListener("hashchange", followAddress);
  deck.addEventListener("toggle", () => slides.forEach(fit), true);
  byId("forward").onclick = forward;
  byId("back").onclick = back;
  resize();
  followAddress();
});
