// Marks the reader's place in the table of contents, and readies the page for a phone or for paper.
{
  const links = [...document.querySelectorAll("#contents li a")];
  const headings = links.map((link) => document.getElementById(link.getAttribute("href")?.slice(1) ?? ""));
  const mark = () => {
    const place = headings.findLastIndex((heading) => (heading?.getBoundingClientRect().top ?? Infinity) < 120);
    links.forEach((link, index) => (link.ariaCurrent = index === Math.max(place, 0) ? "location" : null));
  };
  addEventListener("scroll", mark, { passive: true });
  mark();
  document.querySelector("#contents details")?.toggleAttribute("open", matchMedia("(min-width: 72rem)").matches);
  addEventListener("beforeprint", () => {
    for (const fold of document.querySelectorAll(".prose details:not(.folded)")) fold.toggleAttribute("open", true);
    // Paper does not scroll, so a table that is wider than the text of an A4 page is shrunk.
    for (const table of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(".output table"))) {
      table.style.zoom = "";
      table.style.zoom = `${Math.min(1, 900 / table.offsetWidth)}`;
    }
  });
}
